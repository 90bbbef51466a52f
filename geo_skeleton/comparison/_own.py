"""A user's method as a row of the comparison, kept from harming the others."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ._batch import Batch
from ._methods import ORDERS, Flattened

#: ``method(space, curves, base)``, perhaps with a ``fit`` and an ``inverse``, as `compare` describes.
Method = Callable[..., Any]


def check_methods(methods: Mapping[str, Method]) -> None:
    if not isinstance(methods, Mapping):
        raise InputError(f'methods must be like {{"name": function}}, got {type(methods).__name__}')
    for name, method in methods.items():
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise InputError(f"the name of a method must be one line of text, got {name!r}")
        if name.strip().casefold() in map(str.casefold, ORDERS):
            raise InputError(f"the method {name!r} has the name of a built-in row: choose another")
        if isinstance(method, type):
            raise InputError(f"the method {name!r} is a class: give an instance of it")
        if not callable(method):
            raise InputError(f"the method {name!r} must be a function(space, curves, base), got {method!r}")
        for part in ("fit", "inverse"):
            if (given := getattr(method, part, None)) is not None and not callable(given):
                raise InputError(f"the {part} of the method {name!r} must be a function, got {given!r}")


@dataclass
class OwnMethod:
    name: str
    method: Method

    def fitted(self, sample: Batch) -> "OwnMethod":
        """A copy is fitted, so that nothing learnt from one half is left when that half is scored."""
        try:
            method: Any = deepcopy(self.method)
        except Exception as error:
            raise InputError(
                f"the method {self.name!r} has a fit, so it must allow deepcopy: {error}"
            ) from error
        result = self._call(method.fit, sample, sample.curves)
        return OwnMethod(self.name, result if callable(result) else method)

    def __call__(self, batch: Batch) -> Flattened:
        flat = self._checked("", self._call(self.method, batch, batch.curves), batch)
        inverse = getattr(self.method, "inverse", None)
        if inverse is None:
            return Flattened(flat, batch.base, None)
        return Flattened(
            flat,
            batch.base,
            lambda: self._checked("the inverse of ", self._call(inverse, batch, flat), batch),
        )

    def _call(self, function: Method, batch: Batch, values: Tensor) -> Any:
        try:
            return function(batch.space, values.clone(), batch.base.clone())
        except Exception as error:
            error.add_note(f"Raised by the method {self.name!r} on {batch.space}.")
            raise

    def _checked(self, part: str, result: Any, batch: Batch) -> Tensor:
        if isinstance(result, np.ndarray) and result.dtype.kind == "f":
            result = torch.from_numpy(result.astype(np.float64))
        if not isinstance(result, Tensor):
            found = type(result).__name__
        elif result.shape != batch.curves.shape or not result.is_floating_point():
            found = f"{result.dtype} of shape {tuple(result.shape)}"
        else:
            return result.detach().to(batch.curves, copy=True)
        raise InputError(
            f"{part}the method {self.name!r} must return a float tensor of the curves' shape, "
            f"(n, T, k, m) = {tuple(batch.curves.shape)}; got {found}"
        )
