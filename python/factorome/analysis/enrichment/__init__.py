"""Factors against gene sets."""
