"""Entry points: the command line, the settings file and the Prefect flows."""
