"""The Prefect flow, its schedule and its workers."""
