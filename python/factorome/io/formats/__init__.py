"""A reader for each tool's output."""
