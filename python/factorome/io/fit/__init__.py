"""Fits and searches on disk."""
