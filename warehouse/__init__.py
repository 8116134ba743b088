"""Versioned tables and releases in DuckDB. Nothing here knows finance."""
