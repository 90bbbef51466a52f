"""The geometry itself, one item at a time. Internal: the manifold classes and the layers call it."""
