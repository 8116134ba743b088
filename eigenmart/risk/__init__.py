"""The risk model, and what it says about a portfolio."""
