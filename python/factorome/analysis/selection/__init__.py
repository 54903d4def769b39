"""Each factor's genes: one entry, and a file for each rule."""
