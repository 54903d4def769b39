"""Gene programmes with a score for every sample."""
