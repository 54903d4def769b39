"""PLIER: factors that gene sets guide."""
