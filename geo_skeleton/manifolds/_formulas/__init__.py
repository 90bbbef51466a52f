"""The geometry itself, one item at a time."""
