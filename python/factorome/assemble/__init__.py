"""Build the data set that a method is given: pool cells, or join species."""
