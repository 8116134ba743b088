"""The mathematics of Eigenmart, as pure functions."""
