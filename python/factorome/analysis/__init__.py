"""The verbs that every method shares: a fit in, a table out."""
