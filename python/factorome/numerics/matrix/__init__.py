"""Large matrices, a block of rows at a time."""
