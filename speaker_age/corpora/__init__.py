"""Each corpus's own layout, turned into data directories."""
