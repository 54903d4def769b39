"""Sparse CP's solver."""
