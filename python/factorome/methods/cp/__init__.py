"""Sparse CP, and the search for its rank and sparsity."""
