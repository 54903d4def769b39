"""Data sets and scores that the tests and the benchmarks share."""
