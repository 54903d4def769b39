"""Truncated and higher-order SVD, and their noise test."""
