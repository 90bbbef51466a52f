"""The matrix axes of an operation's arguments and results, as in ``(k,m),(k,m)->()``."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

Core = tuple[str, ...]


class Signature(NamedTuple):
    inputs: tuple[Core, ...]
    outputs: tuple[Core, ...]

    @classmethod
    def parse(cls, text: str) -> "Signature":
        sides = [re.findall(r"\((.*?)\)", side) for side in text.split("->")]
        return cls(*(tuple(tuple(re.findall(r"\w+", core)) for core in side) for side in sides))

    def bind(self, tensors: Sequence[Tensor]) -> tuple[tuple[int, ...], dict[str, int]]:
        """Check the arguments. Returns their broadcast leading shape and the length of each named axis."""
        dtypes = {x.dtype for x in tensors}
        if dtypes not in ({torch.float32}, {torch.float64}):
            raise TypeError(f"expected all float32 or all float64 tensors, got {[x.dtype for x in tensors]}")
        if len({x.device for x in tensors}) > 1:
            raise ValueError(f"expected tensors on one device, got {[str(x.device) for x in tensors]}")
        sizes = {axis: int(axis) for core in self.inputs + self.outputs for axis in core if axis.isdigit()}
        leading = []
        for x, core in zip(tensors, self.inputs, strict=True):
            split = x.dim() - len(core)
            if split < 0 or any(
                sizes.setdefault(a, n) != n for a, n in zip(core, x.shape[split:], strict=True)
            ):
                expected = ", ".join(str(sizes.get(axis, axis)) for axis in core)
                raise ValueError(f"expected a tensor of shape (..., {expected}), got {tuple(x.shape)}")
            leading.append(x.shape[:split])
        # Torch's version imports SymPy, which only symbolic sizes need.
        concrete = all(type(size) is int for shape in leading for size in shape)
        broadcast: Any = np.broadcast_shapes if concrete else torch.broadcast_shapes
        try:
            return tuple(broadcast(*leading)), sizes
        except ValueError:
            raise ValueError(f"leading axes do not broadcast: {[tuple(s) for s in leading]}") from None

    def promised_shapes(self, arguments: Sequence[Any]) -> list[tuple[Any, ...]]:
        """The last axes of the matrices that a formula returns for these."""
        sizes: dict[str, Any] = {}
        for x, core in zip(arguments, self.inputs, strict=True):
            sizes.update(zip(reversed(core), reversed(x.shape), strict=False))
        return [tuple(int(a) if a.isdigit() else sizes[a] for a in c) or (1, 1) for c in self.outputs]

    def check_results(self, name: str, arguments: Sequence[Any], results: Sequence[Any]) -> None:
        """Refuse a formula's matrices unless they are what the signature promises."""
        promised = self.promised_shapes(arguments)
        shapes = [tuple(getattr(result, "shape", ())) for result in results]
        if len(shapes) != len(promised) or any(
            s[-len(p) :] != p for s, p in zip(shapes, promised, strict=True)
        ):
            message = f"{name} returns shapes {shapes}, but its signature promises {promised}"
            raise ValueError(message.replace("None", "k"))

    def result_shapes(self, batch: tuple[int, ...], sizes: dict[str, int]) -> list[tuple[int, ...]]:
        return [(*batch, *(sizes[axis] for axis in core)) for core in self.outputs]


def width(sizes: dict[str, int]) -> int:
    """The longest lettered axis but k."""
    return max((size for axis, size in sizes.items() if axis.isalpha() and axis != "k"), default=1)
