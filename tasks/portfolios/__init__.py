"""Targets and the walk-forward record of each strategy."""
