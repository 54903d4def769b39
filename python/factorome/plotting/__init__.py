"""Plots: `panels` lays each out as tables, and the rest draws those with matplotlib."""
