"""Threads, clusters and compiled loops."""
