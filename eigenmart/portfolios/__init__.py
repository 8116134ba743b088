"""Eigenportfolios and backtests."""
