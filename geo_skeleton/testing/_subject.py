"""The manifold under test, behind one calling convention."""

import inspect
import math
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import geoopt
import torch
from torch import Tensor

from ..manifolds import LandmarkSpace, SpecialOrthogonal
from . import _geomstats

#: The arguments and results of each method of tensors: p is a point, v a vector, P a list of points, t a
#: time, s a scalar, and o anything else.
SIGNATURES = {
    "projx": ("p", "p"),
    "proju": ("pv", "v"),
    "egrad2rgrad": ("pv", "v"),
    "inner": ("pvv", "s"),
    "norm": ("pv", "s"),
    "component_inner": ("pvv", "o"),
    "expmap": ("pv", "p"),
    "retr": ("pv", "p"),
    "dist": ("pp", "s"),
    "dist2": ("pp", "s"),
    "logmap": ("pp", "v"),
    "cdist": ("PP", "o"),
    "geodesic": ("tpp", "p"),
    "transp": ("ppv", "v"),
    "transp_follow_expmap": ("pvv", "v"),
    "transp_follow_retr": ("pvv", "v"),
    "expmap_transp": ("pvv", "pv"),
    "retr_transp": ("pvv", "pv"),
    "sectional_curvature": ("pvv", "s"),
    "curvature": ("pvvv", "v"),
    "jacobi_field": ("pvv", "v"),
    "log_volume_density": ("pv", "s"),
    "tangent_basis": ("p", "o"),
    "centroid_size": ("p", "s"),
    "align": ("pp", "p"),
    "rotation": ("pp", "o"),
    "horizontal": ("pv", "v"),
    "vertical": ("pv", "v"),
}
OURS = (LandmarkSpace, SpecialOrthogonal)


class CannotRun(NotImplementedError):
    """A law cannot be checked. `expected` says that the manifold never promised what the law needs."""

    def __init__(self, reason: str, expected: bool = True) -> None:
        super().__init__(reason)
        self.expected = expected


class Undecided(CannotRun):
    """No example could tell a right answer from a wrong one."""


class Raised(Exception):
    """A method raised on every input that it got."""


class Subject:
    """Calls a manifold on any leading axes, whether or not it broadcasts.

    Scalars keep the axes of a point, at length one. An item on which a method raises comes back as NaN.
    """

    def __init__(self, manifold: Any, shape: Sequence[int] | None = None) -> None:
        self.manifold = manifold
        self.is_geomstats = _geomstats.is_space(manifold)
        if not self.is_geomstats and not isinstance(manifold, geoopt.Manifold):
            raise TypeError(f"expected a geoopt manifold or a geomstats space, got {manifold!r}")
        self.methods: Any = _geomstats.Space(manifold) if self.is_geomstats else manifold
        #: The length of a vector that moves the coordinates at unit speed. `Scaled` states another than 1.
        self.pace = 1.0
        core = manifold
        while isinstance(core, geoopt.Scaled):
            self.pace, core = self.pace * float(core.scale.detach()), core.base
        #: Whether it is bound by the conventions of our manifolds.
        self.is_ours = isinstance(core, OURS)
        #: Our manifold of the same geometry, if there is one. It tells where the hard points are.
        self.model: Any = core if self.is_ours else None
        if self.is_geomstats:
            self.model = self.methods.landmark_model()
        if isinstance(core, geoopt.ProductManifold) and shape is None:
            shape = (core.n_elements,)
        if self.is_geomstats or self.is_ours:
            shape = self.methods.point_shape
        self._shape = None if shape is None else tuple(geoopt.utils.size2shape(shape))
        #: The last exception of a method, which explains a NaN.
        self.exception = ""
        self._batches: dict[str, bool] = {}
        self._has: dict[str, bool] = {}
        self._validates: bool | None = None

    @classmethod
    def of(cls, manifold: Any, shape: Sequence[int] | None = None) -> "Subject":
        """`manifold` itself if it is a subject of that shape, so that it keeps what it has learnt."""
        if not isinstance(manifold, cls):
            return cls(manifold, shape)
        return manifold if shape is None or manifold._shape == tuple(shape) else cls(manifold.manifold, shape)

    @property
    def shape(self) -> tuple[int, ...]:
        if self._shape is None:
            raise TypeError(f"give the shape of a point of {self.manifold!r}, or a strategy for its points")
        return self._shape

    @cached_property
    def rank(self) -> int:
        return len(self.shape)

    @cached_property
    def copies(self) -> tuple[int, ...]:
        """The axes of a point beyond the manifold's own, which make it a product of copies."""
        return self.shape[: self.rank - self.methods.ndim]

    @property
    def reflects(self) -> bool:
        """Whether its group has reflections that no rotation can stand in for."""
        model = self.model
        return getattr(model, "reflections", False) and model.k_landmarks > model.ambient_dim

    @property
    def keeps_size(self) -> bool:
        return isinstance(self.model, LandmarkSpace) and not self.model.compact

    def __repr__(self) -> str:
        if self.is_geomstats:
            return f"{type(self.manifold).__name__}{self.shape} with {type(self.manifold.metric).__name__}"
        return " ".join(repr(self.manifold).split())

    def translate(self, text: str) -> str:
        """The text, with each method under the name that the manifold's library gives it."""
        if not self.is_geomstats:
            return text
        return re.sub(r"\b\w+\b(?! product)", lambda word: _geomstats.NAMES.get(word[0], word[0]), text)

    def total(self, a: Tensor) -> Tensor:
        return a.sum(tuple(range(-self.rank, 0)), keepdim=True) if self.rank else a

    def dot(self, a: Tensor, b: Tensor) -> Tensor:
        """The Euclidean inner product of the coordinates."""
        return self.total((a.conj() * b).real)

    def length(self, a: Tensor) -> Tensor:
        return self.dot(a, a).sqrt()

    def size(self, a: Tensor) -> Tensor:
        """What the rounding of `a` is relative to."""
        return self.length(a).clamp_min(1)

    def displace(self, x: Tensor, by: Tensor) -> Tensor:
        """`x + by`, for a step the size of rounding. A manifold that refuses such points gets its own."""
        if self._validates is None:
            point, step = (a.detach().reshape(-1, *self.shape)[-1] for a in torch.broadcast_tensors(x, by))
            try:
                self.methods.proju(point + step, step.clone())
                self._validates = False
            except Exception:
                self._validates = True
        if not self._validates:
            return x + by
        return x + torch.where(by == 0, 0, self.project(x + by) - x).detach()

    def project(self, x: Tensor) -> Tensor:
        """`projx`, which some of geomstats' spaces lack."""
        return self.call("projx", x) if self.has("projx", x) else x

    def has(self, name: str, x: Tensor) -> bool:
        """Whether the method is implemented, as a call at the point `x` shows."""
        if name not in self._has:
            x = x.detach().reshape(-1, *self.shape)[0]
            samples = {"p": x, "v": 0 * x, "P": x[None], "t": x.real.new_tensor(0.5)}
            self._has[name] = self._offers(name)
            try:
                if self._has[name]:
                    self.invoke(name, *(samples[kind] for kind in SIGNATURES[name][0]))
            except Exception as error:
                self._has[name] = not isinstance(error, NotImplementedError)
        return self._has[name]

    def _offers(self, name: str) -> bool:
        """Beyond geoopt's interface, the same name may mean something else: `curvature` is often a number."""
        method = getattr(self.methods, name, None)
        if hasattr(geoopt.Manifold, name) or not callable(method):
            return callable(method)
        try:
            inspect.signature(method).bind(*SIGNATURES[name][0])
        except (TypeError, ValueError):
            return False
        return True

    def lacks(self, name: str) -> CannotRun:
        promised = hasattr(geoopt.Manifold, name) and hasattr(self.methods, name)
        return CannotRun(f"it has no {name}", expected=not promised)

    def invoke(self, name: str, *arguments: Tensor) -> tuple[Tensor, ...]:
        """The bare method, on copies of the arguments."""
        results = getattr(self.methods, name)(*(argument.clone() for argument in arguments))
        results = results if isinstance(results, tuple | list) else (results,)
        return tuple(result.as_subclass(Tensor) for result in results)

    def call(self, name: str, *arguments: Tensor) -> Any:
        kinds, outputs = SIGNATURES[name]
        times = arguments[: kinds.count("t")]
        arguments = arguments[len(times) :]
        if not self.has(name, arguments[0]):
            raise self.lacks(name)
        rank = self.rank + ("P" in kinds)
        leading = torch.broadcast_shapes(*(a.shape[: a.ndim - rank] for a in arguments))
        rows = []
        for a in arguments:
            item = a.shape[a.ndim - rank :]
            rows.append(a.expand(leading + item).reshape((-1, *item)))
        sound = torch.stack([row.reshape(len(row), -1).sum(-1).isfinite() for row in rows]).all(0)
        if whole := bool(sound.all() or not sound.any()):
            results = self._rows(name, times, rows)
        else:  # One NaN would make LAPACK refuse the batch.
            results = self._rows(name, times, [row[sound] for row in rows])
        shaped = []
        for kind, result in zip(outputs, results, strict=True):
            if kind != "o":
                result = self._scalar(name, result.real) if kind == "s" else result
                result = result.to(rows[0].real.dtype if kind == "s" else rows[0].dtype)
            if not whole:
                result = result.new_full((len(sound), *result.shape[1:]), math.nan).index_put(
                    (sound,), result
                )
            shaped.append(result.reshape(leading + result.shape[1:]))
        return shaped[0] if len(shaped) == 1 else tuple(shaped)

    def _scalar(self, name: str, values: Tensor) -> Tensor:
        values = values.reshape(len(values), -1)
        if values.shape[1] > 1:
            values = values.sum(1) if name in ("inner", "dist2") else values.norm(dim=1)
        return values.reshape((-1,) + (1,) * self.rank)

    def _rows(self, name: str, times: Sequence[Tensor], rows: list[Tensor]) -> list[Tensor]:
        count = len(rows[0])
        if count > 1 and self._batches.get(name, True):
            try:
                results = self.invoke(name, *times, *rows)
                if name not in self._batches:
                    alone = self.invoke(name, *times, *(row[-1] for row in rows))
                    self._batches[name] = all(
                        batch.shape == (count, *item.shape)
                        and torch.allclose(batch[-1], item, rtol=1e-3, atol=1e-5, equal_nan=True)
                        for batch, item in zip(results, alone, strict=True)
                    )
                if self._batches[name] and self._fit(name, results, count):
                    return list(results)
            except Exception:
                pass  # The items tell which of them it was.
        items = [self._item(name, *times, *(row[i] for row in rows)) for i in range(count)]
        model = next((item for item in items if item), None)
        if model is None and "o" in SIGNATURES[name][1]:
            raise Raised(self.exception)
        if model is None:
            shapes = [self.copies if kind == "s" else self.shape for kind in SIGNATURES[name][1]]
            model = tuple(rows[0].new_empty(shape) for shape in shapes)
        blank = tuple(torch.full_like(result, math.nan) for result in model)
        return [torch.stack(parts) for parts in zip(*(item or blank for item in items), strict=True)]

    def _fit(self, name: str, results: Sequence[Tensor], *leading: int) -> bool:
        kinds = SIGNATURES[name][1]
        return len(results) == len(kinds) and all(
            result.shape == (*leading, *self.shape)
            if kind in "pv"
            else result.shape[: len(leading)] == leading
            and (kind == "o" or result.numel() == math.prod(leading + self.copies))
            for kind, result in zip(kinds, results, strict=True)
        )

    def _item(self, name: str, *arguments: Tensor) -> tuple[Tensor, ...] | None:
        try:
            results = self.invoke(name, *arguments)
        except Exception as error:
            self.exception = describe(name, error)
            return None
        if self._fit(name, results):
            return results
        self.exception = f"{name} of one item has shape {', '.join(str(tuple(r.shape)) for r in results)}"
        return None


def describe(name: str, error: Exception) -> str:
    return f"{name} raised {type(error).__name__}: {' '.join(str(error).split())[:160]}"
