"""From the user's values to the matrix that is fitted, in steps that can be replayed."""
