"""Small disks and other accounts, for tests of what the operating system may do to a run."""

import os
import subprocess
from contextlib import contextmanager

# Root obeys permissions like any owner once it has lost these capabilities.
WITHOUT_PRIVILEGES = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"] if os.geteuid() == 0 else []


@contextmanager
def tmpfs(folder, size="200m"):
    """Makes the folder, and yields whether this account could mount a small disk on it."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={size},mode=755", "tmpfs", folder]
    is_mounted = not subprocess.run(mount, capture_output=True).returncode
    try:
        yield is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


def as_account(user, group):
    """Returns the start of a command that root runs as another account, which is in `group` besides its own.

    The account may read everything, since Python itself may be installed in root's folder.
    """
    may_read = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search", "--securebits=+no_setuid_fixup"]
    return ["setpriv", f"--reuid={user}", f"--regid={user}", f"--groups={group}", *may_read]
