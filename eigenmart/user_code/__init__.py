"""Runs the Python of users in a child process, which can hang or die without harm to the run."""
