"""Features, indicators and residual signals."""
