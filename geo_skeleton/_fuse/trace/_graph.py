"""Expressions for one item. Equal expressions are one node, and constants fold.

A node is a scalar, or a scalar for each of k rows. In a rolled graph it is a whole matrix instead.

A plain 0.0 is an absent term, such as a cotangent that nothing sent, and a product with it is absent
too. A zero that a formula writes is a "constant" node, so that its product with NaN is NaN.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

Scalar: TypeAlias = "Node | float"
#: Rows and columns. None is the long axis, and an axis of length 1 broadcasts.
Shape: TypeAlias = tuple[Any, Any]

_FOLD: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
    "abs": abs,
    "sqrt": math.sqrt,
    "sin": math.sin,
    "cos": math.cos,
    "exp": math.exp,
    "detach": float,
    "signbit": lambda x: math.copysign(1, x) < 0,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.not_,
}

_OWN_SHAPES: dict[str, Shape] = dict.fromkeys(("row_entry", "row_number"), (None, 1))
_OWN_SHAPES |= dict.fromkeys(("total", "loop", "unwind"), (1, 1))


class Graph:
    """The nodes of one traced formula, in an order in which they can be computed."""

    def __init__(self, careful: bool, rolled: bool = False, guarded: bool = True) -> None:
        self.careful, self.rolled = careful, rolled
        #: Whether primitives take the steps that only signed zeros, NaN and extreme numbers need.
        self.guarded = guarded
        #: The number of derivatives that will be taken of what is being recorded.
        self.order = 0
        self.doubt: Scalar = False
        self.depth = 0
        self.nodes: dict[tuple[Any, ...], Node] = {}

    def node(self, op: str, *args: Scalar, data: Any = None, shape: Shape | None = None) -> Node:
        """Without a `shape`, the node has that of its arguments."""
        shape = shape or _OWN_SHAPES.get(op) or broadcast(map(shape_of, args))
        key = (op, data, shape, *args)
        if key not in self.nodes:
            self.nodes[key] = Node(self, op, args, data, shape)
        return self.nodes[key]

    def loop(
        self, op: str, start: Sequence[Scalar], shapes: Sequence[Shape], turn: Callable, limit: int | None
    ) -> list[Node]:
        """The state after repeating ``control, state = turn(state)``.

        For a "loop", the control says whether to go on. An "unwind" visits the turns of the loop
        that is its control, last first, and its body may use that loop's body.
        """
        self.depth += 1
        carries = [self.node("carry", data=len(self.nodes), shape=shape) for shape in shapes]
        control, stepped = turn(carries)
        doubts = isinstance(self.doubt, Node) and self.doubt.depth == self.depth
        if doubts:  # a doubt of any turn leaves the loop as one more number
            carries = [*carries, self.node("carry", data=len(self.nodes))]
            start, stepped = [*start, 0.0], [*stepped, select(self.doubt, 1.0, carries[-1])]
        self.depth -= 1
        results = loop_results(self.node(op, control, *start, *carries, *stepped, data=limit))
        if doubts:
            self.doubt = apply("<", 0.0, results.pop())
        return results


class Node:
    __slots__ = ("args", "data", "depth", "graph", "index", "level", "op", "per_row", "shape")

    def __init__(self, graph: Graph, op: str, args: tuple[Scalar, ...], data: Any, shape: Shape) -> None:
        self.graph, self.op, self.args, self.data, self.shape = graph, op, args, data, shape
        self.index = len(graph.nodes)
        #: Differs from row to row of the long axis.
        self.per_row = shape[0] is None
        #: The number of loops that it stands in.
        self.depth: int = graph.depth if op == "carry" else 0
        #: Passes over the rows that must end before this value is known.
        self.level: int = 0
        for arg in args:
            if isinstance(arg, Node):
                self.depth = max(self.depth, arg.depth)
                self.level = max(self.level, arg.level)
        if op == "total":
            self.level += 1
        if op in ("loop", "unwind"):
            self.depth = graph.depth

    def __repr__(self) -> str:
        return f"%{self.index}"

    def __neg__(self) -> Scalar:
        return self.args[0] if self.op == "neg" else self.graph.node("neg", self)

    def __add__(self, other: Scalar) -> Scalar:
        return _add(self, other)

    def __sub__(self, other: Scalar) -> Scalar:
        return _add(self, -other)

    def __rsub__(self, other: Scalar) -> Scalar:
        return _add(-self, other)

    def __mul__(self, other: Scalar) -> Scalar:
        (a, flip_a), (b, flip_b) = _unsigned(self), _unsigned(other)
        if b == 0:
            return 0.0
        product = a if b == 1 else apply("mul", *sorted((a, b), key=_rank))
        return -product if flip_a != flip_b else product

    def __truediv__(self, other: Scalar) -> Scalar:
        return _divide(self, other)

    def __rtruediv__(self, other: Scalar) -> Scalar:
        return _divide(other, self)

    __radd__ = __add__
    __rmul__ = __mul__


def loop_parts(loop: Node) -> tuple[Any, Any, Any]:
    """The state at the start, the nodes that stand for it in a turn, and the state after that turn."""
    size = len(loop.args) // 3
    return loop.args[1 : 1 + size], loop.args[1 + size : 1 + 2 * size], loop.args[1 + 2 * size :]


def loop_results(loop: Node) -> list[Node]:
    carries = enumerate(loop_parts(loop)[1])
    return [loop.graph.node("result", loop, data=index, shape=carry.shape) for index, carry in carries]


def shape_of(value: Scalar) -> Shape:
    return value.shape if isinstance(value, Node) else (1, 1)


def broadcast(shapes: Iterable[Shape]) -> Shape:
    rows = columns = 1
    for height, width in shapes:
        rows, columns = rows if height == 1 else height, columns if width == 1 else width
    return rows, columns


def _rank(value: Scalar) -> float:
    return value.index if isinstance(value, Node) else math.inf


def _unsigned(value: Scalar) -> tuple[Scalar, bool]:
    if isinstance(value, Node):
        return (value.args[0], True) if value.op == "neg" else (value, False)
    return abs(float(value)), value < 0


def _add(left: Scalar, right: Scalar) -> Scalar:
    """Signs move outward, so that mirrored entries of a skew matrix are computed once."""
    if right == 0:
        return left
    if isinstance(right, Node) and (right.op, right.data) == ("constant", 0) and right.graph.guarded:
        return apply("add", left, right)  # this turns -0 into +0, so no sign may move past it
    (a, flip_a), (b, flip_b) = sorted((_unsigned(left), _unsigned(right)), key=lambda pair: _rank(pair[0]))
    result = apply("add" if flip_a == flip_b else "sub", a, b)
    return -result if flip_a else result


def _divide(a: Scalar, b: Scalar) -> Scalar:
    """Entries of a matrix share their divisor, so they share one slow division too."""
    if isinstance(b, Node) and b.graph.rolled and b.shape != (1, 1) and a != 0:
        return apply("div", a, b)
    return a * apply("div", 1.0, b)


def divisor(node: Scalar) -> Scalar | None:
    """What a node is the shared reciprocal of, if it is one. A product with it stands for a quotient."""
    if isinstance(node, Node) and node.op == "div" and node.args[0] == 1:
        return None if node.graph.rolled and node.shape != (1, 1) else node.args[1]
    return None


def may_overflow(node: Node) -> bool:
    """Whether a node is the shared reciprocal of what may be subnormal."""
    below = divisor(node)
    return node.graph.guarded and isinstance(below, Node) and below.op not in ("sqrt", "row_count")


def apply(op: str, *args: Scalar) -> Scalar:
    for arg in args:
        if isinstance(arg, Node):
            return arg.graph.node(op, *args)
    return _FOLD[op](*args)


def select(condition: Scalar, yes: Scalar, no: Scalar) -> Scalar:
    if not isinstance(condition, Node):
        return yes if condition else no
    return yes if yes == no else condition.graph.node("select", condition, yes, no)


def total(graph: Graph, value: Scalar) -> Scalar:
    """The sum over the rows of the long axis."""
    value, flip = _unsigned(value)
    per_row = isinstance(value, Node) and value.per_row
    result = graph.node("total", value) if per_row else graph.node("row_count") * value
    return -result if flip else result


def atan2(y: Scalar, x: Scalar) -> Scalar:
    """The C library works one lane at a time, so this is a series on an angle of at most π/8."""
    across, along = apply("abs", y), apply("abs", x)
    steep = apply("<", along, across)
    low, high = select(steep, along, across), select(steep, across, along)
    guarded = all(side.graph.guarded for side in (y, x) if isinstance(side, Node))
    if guarded:  # their sum must not overflow, and two infinities make half a right angle
        huge = apply("<", 2.0**100, high)
        endless = apply("and", apply("==", low, math.inf), apply("==", high, math.inf))
        low, high = (select(endless, 1.0, select(huge, 0.25 * side, side)) for side in (low, high))
    folded = apply("<", high * math.tan(math.pi / 8), low)
    below = select(folded, low + high, select(apply("==", high, 0.0), 1.0, high))
    t = apply("div", select(folded, low - high, low), below)
    even: Scalar = 0.0
    odd: Scalar = 0.0
    for n in range(9, -1, -1):
        even, odd = even * (t * t * (t * t)) - 1 / (4 * n + 3), odd * (t * t * (t * t)) + 1 / (4 * n + 5)
    angle = t + t * (t * t) * (even + t * t * odd) + select(folded, math.pi / 4, 0.0)
    angle = select(steep, math.pi / 2 - angle, angle)
    angle = select(apply("signbit", x) if guarded else apply("<", x, 0.0), math.pi - angle, angle)
    angle = select(apply("signbit", y) if guarded else apply("<", y, 0.0), -angle, angle)
    return apply("atan2", y, x, angle) if isinstance(angle, Node) else angle


def ancestors(roots: Iterable[Scalar], stop: Callable[[Node], bool] = lambda node: False) -> list[Node]:
    """The roots and all they depend on, in order of computation, short of the nodes that `stop` names."""
    seen: set[Node] = set()
    pending = list(roots)
    while pending:
        node = pending.pop()
        if isinstance(node, Node) and node not in seen and not stop(node):
            seen.add(node)
            pending.extend(node.args)
    return sorted(seen, key=_rank)
