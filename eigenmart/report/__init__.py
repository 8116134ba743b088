"""What people read after a run: the morning's page, and the summary."""
