"""Split-half validation of any model: the caller gives the function that fits one half."""
