"""Factors, clusters and coherence."""
