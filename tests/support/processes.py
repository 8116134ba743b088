"""Tells whether a process is still there."""

import psutil


def has_ended(pid):
    """An orphan stays a zombie in a container whose first process waits for none."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
