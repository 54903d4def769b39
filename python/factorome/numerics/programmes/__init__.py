"""Sparse gene programmes with a free score for every sample: ``Y = S A' + noise``."""
