"""PLIER's solver."""
