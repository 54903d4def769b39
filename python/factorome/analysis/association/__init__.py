"""Factors against the sample table."""
