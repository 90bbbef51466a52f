"""The choice between a formula's kernel and the formula on tensors."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ._derivatives import Tangents
from ._operation import Formula, Operation
from ._signature import Signature, width
from ._torch import has_storage, is_plain, is_zero_tensor
from .cpu import Launch
from .gpu import GpuLaunch

#: For each type of device, what makes the kernels for one layout of tensors, or None if it cannot.
BACK_ENDS: dict[str, Callable[[Operation, Sequence[Tensor], bool], Any]] = {"cpu": Launch, "cuda": GpuLaunch}


class Fused(Operation):
    """An operation that runs as a compiled kernel where its device has a back end."""

    def __init__(
        self,
        name: str,
        signature: Signature,
        formula: Formula,
        widths: tuple[int, int, int],
        unrolled: int,
        double: bool,
        order: int = 0,
    ) -> None:
        super().__init__(name, signature, formula)
        self.widths, self.unrolled, self.double, self.order = widths, unrolled, double, order
        self.widest = min(widths[: order + 1])
        self._launches: dict[tuple[Any, ...], Any] = {}

    def derive(
        self, name: str, signature: Signature, formula: Formula, wanted: tuple[bool, ...]
    ) -> Operation:
        if self.order == 2:  # a traced solver is exact to second order only
            return Operation(name, signature, formula)
        # Only a backward pass keeps float32, which the higher powers in a second derivative outgrow.
        double = self.double or self.order > 0 or isinstance(formula, Tangents)
        return Fused(name, signature, formula, self.widths, self.unrolled, double, self.order + 1)

    def is_rolled(self, sizes: dict[str, int]) -> bool:
        """Second derivatives are some ten times as long, so they roll up sooner."""
        return width(sizes) > self.unrolled - 2 * (self.order == 2)

    def compute(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        if launch := self.launch(tensors):
            return launch.run(tensors)
        return self.on_tensors(tensors, torch.float64 if self.double else tensors[0].dtype)

    def launch(self, tensors: Sequence[Tensor]) -> Any:
        """The kernels for tensors of this layout, if there are any."""
        key: tuple[Any, ...] = ()
        for x in tensors:
            kind = type(x)
            if not ((kind is Tensor or is_plain(kind)) and has_storage(x)):
                return None
            key += (x.shape, x.stride(), x.dtype, x.is_cpu or x.device, x.is_neg() or is_zero_tensor(x))
        launch = self._launches.get(key, False)
        if launch is False:
            if len(self._launches) > 256:
                self._launches.clear()
            _, sizes = self.signature.bind(tensors)
            fits = width(sizes) <= self.widest and 0 not in sizes.values()
            fits = fits and (tensors[0].is_cpu or not self.is_rolled(sizes))
            back_end = BACK_ENDS.get(tensors[0].device.type) if fits else None
            launch = self._launches[key] = back_end(self, tensors, self.double) if back_end else None
        return launch


def fused(
    signature: str,
    *,
    name: str | None = None,
    widest: int = 32,
    widest_derivatives: tuple[int, int] = (32, 32),
    unrolled: int = 5,
    double: bool = True,
) -> Callable[[Formula], Fused]:
    """Make a formula an operation.

    It is compiled while no lettered axis but k is longer than `widest`: entry by entry up to `unrolled`,
    and beyond that, on the CPU, as loops. With `double`, it computes in float64 whatever the input,
    and rounds once. `widest_derivatives` limits a first and a second derivative that compile too slowly.
    """

    parsed = Signature.parse(signature)
    if any(len(core) not in (0, 2) or "k" in core[1:] for core in parsed.inputs + parsed.outputs):
        raise ValueError(f"a kernel takes scalars and matrices, with k only for rows; got {signature}")

    def decorate(formula: Formula) -> Fused:
        label = name or f"{formula.__module__}.{formula.__qualname__}"
        return Fused(label, parsed, formula, (widest, *widest_derivatives), unrolled, double)

    return decorate
