"""Bars, returns and trading days."""
