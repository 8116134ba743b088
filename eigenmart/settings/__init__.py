"""What `eigenmart.toml` may hold, and how it is read."""
