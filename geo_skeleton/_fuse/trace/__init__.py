"""Record a formula as a graph of scalar arithmetic, and differentiate that graph. It knows of no device."""

# ruff: noqa: F401

from ._graph import Graph, Node, Scalar, ancestors, loop_parts
from ._idioms import careful, doubt, identity, is_traced, iterate, matrix, row_numbers
from ._reverse import traced_gradients
from ._traced import Traced
