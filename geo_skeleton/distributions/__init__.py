"""Probability on the package's manifolds. Every density is relative to the Riemannian volume."""

from ._brownian import brownian_motion
from ._wrapped_normal import WrappedNormal

__all__ = ["WrappedNormal", "brownian_motion"]
