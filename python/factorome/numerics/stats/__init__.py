"""Statistical tests and transforms."""
