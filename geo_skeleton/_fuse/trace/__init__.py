"""Record a formula as a graph of arithmetic, and differentiate that graph. It knows of no device."""

# ruff: noqa: F401

from ._forward import traced_tangents
from ._graph import Graph, Node, Scalar, Shape, ancestors, loop_parts, may_overflow
from ._idioms import (
    careful,
    derivative_order,
    doubt,
    entry,
    identity,
    is_rolled,
    is_traced,
    iterate,
    matrix,
    over_planes,
    row_numbers,
)
from ._reverse import traced_gradients
from ._rolled import Rolled
from ._traced import Traced
