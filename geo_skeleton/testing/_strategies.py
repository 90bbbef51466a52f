"""Hypothesis strategies that reach the hard places of a manifold on purpose.

Each draws one tensor. Sizes and dtypes are values or strategies. Examples shrink towards small sizes,
the first of the `kinds`, and whole numbers.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, TypeVar

import numpy as np
import torch
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy
from torch import Tensor

from ..manifolds import QuotientSpace, SpecialOrthogonal
from ._geomstats import seeded
from ._subject import Subject
from ._survey import is_workable

T = TypeVar("T")
Size = int | SearchStrategy[int]
DType = torch.dtype | SearchStrategy[torch.dtype]

#: The kinds of configuration. Planar and collinear ones lose dimensions exactly; thin ones are within
#: 1e-1 to 1e-4 of a line; symmetric ones have equal principal axes; clustered ones have two close landmarks.
KINDS = ("generic", "planar", "symmetric", "clustered", "thin", "collinear")


def value_of(draw: DrawFn, value: T | SearchStrategy[T]) -> T:
    return draw(value) if isinstance(value, SearchStrategy) else value


def small(most: int) -> SearchStrategy[float]:
    return st.integers(1, most).map(lambda exponent: 10.0**-exponent)


def shares(least: int, most: int) -> SearchStrategy[float]:
    """Hundredths. `st.floats` would crowd them at the ends."""
    return st.integers(least, most).map(lambda hundredths: hundredths / 100)


@st.composite
def _arrays(draw: DrawFn, shape: Sequence[int], stream: int = 0) -> Tensor:
    """Float64 Gaussian entries, or the same rounded to whole numbers, which makes exact ties."""
    whole = not draw(st.integers(0, 3))
    values = 3 * np.random.default_rng([stream, draw(st.integers(0, 2**16))]).standard_normal(tuple(shape))
    return torch.as_tensor(np.round(values) + 0.0 if whole else values)


def _centred(x: Tensor) -> Tensor:
    return x - x.mean(-2, keepdim=True)


@st.composite
def rotations(draw: DrawFn, n: Size = 3, *, dtype: DType = torch.float64) -> Tensor:
    """Matrices of SO(n): the identity, generic, tiny, exact half-turns, and nearly half-turns."""
    n = value_of(draw, n)
    kind = draw(st.sampled_from(["identity", "generic", "tiny", "half-turn", "nearly half-turn"]))
    rotation = torch.eye(n, dtype=torch.float64)
    if kind != "identity" and n > 1:
        entries = draw(_arrays((n, n)))
        generator = entries - entries.mT
        if kind != "generic":
            generator = generator * (0.0 if kind == "half-turn" else draw(small(12)))
        rotation = torch.linalg.matrix_exp(generator)
        rotation = 1.5 * rotation - 0.5 * rotation @ rotation.mT @ rotation  # Orthogonal to the last digit.
        if kind.endswith("half-turn"):
            rotation[list(draw(st.sampled_from(list(combinations(range(n), 2)))))] *= -1
    return rotation.to(value_of(draw, dtype))


@st.composite
def _bodies(draw: DrawFn, k: int, m: int, kinds: Sequence[str]) -> Tensor:
    """Float64 landmarks of about unit size, near the origin."""
    if not set(kinds) <= set(KINDS):
        raise ValueError(f"kinds must be among {KINDS}, got {kinds!r}")
    kind = draw(st.sampled_from(list(kinds)))
    x = draw(_arrays((k, m)))
    if kind == "planar":
        x[:, 2:] = 0
    elif kind == "collinear":
        x[:, 1:] = 0
    elif kind == "thin":
        x[:, 1:] *= draw(small(4))
    elif kind == "clustered" and k > 2:
        x[1] = x[0] + draw(small(12)) * x[1]
    elif kind == "symmetric":
        # Cosine waves are centred and orthogonal, and all of one length.
        phases = (torch.arange(k, dtype=torch.float64)[:, None] + 0.5) * torch.arange(1, m + 1) * math.pi / k
        x = phases.cos()
        x[:, k - 1 :] = 0
    if _centred(x)[:, 0].norm() < 0.5:
        x[0, 0] += 2
    return x @ draw(rotations(m))


@st.composite
def configurations(
    draw: DrawFn,
    k_landmarks: Size = st.integers(3, 12),  # noqa: B008
    ambient_dim: Size = st.integers(2, 3),  # noqa: B008
    *,
    dtype: DType = torch.float64,
    kinds: Sequence[str] = KINDS,
) -> Tensor:
    """Raw ``(k, m)`` landmarks of the given `kinds`, off centre, at scales from 1e-6 to 1e6."""
    k, m = value_of(draw, k_landmarks), value_of(draw, ambient_dim)
    x = draw(_bodies(k, m, kinds))
    if draw(st.booleans()):
        x = (x + draw(_arrays((m,)))) * 10.0 ** draw(st.integers(-6, 6))
    return x.to(value_of(draw, dtype))


@st.composite
def pre_shapes(
    draw: DrawFn,
    k_landmarks: Size = st.integers(3, 12),  # noqa: B008
    ambient_dim: Size = st.integers(2, 3),  # noqa: B008
    *,
    dtype: DType = torch.float64,
    kinds: Sequence[str] = KINDS,
) -> Tensor:
    """Centred ``(k, m)`` landmarks of unit norm, made without the code under test."""
    x = _centred(draw(_bodies(value_of(draw, k_landmarks), value_of(draw, ambient_dim), kinds)))
    return (x / x.norm()).to(value_of(draw, dtype))


@st.composite
def _coordinates(draw: DrawFn, shape: Sequence[int], dtype: torch.dtype, stream: int = 0) -> Tensor:
    entries = draw(_arrays(shape, stream))
    return (torch.complex(entries, draw(_arrays(shape, stream + 2))) if dtype.is_complex else entries).to(
        dtype
    )


@st.composite
def points(
    draw: DrawFn, manifold: Any, shape: Sequence[int] | None = None, *, dtype: DType = torch.float64
) -> Tensor:
    """Points of any manifold: ordinary ones, its origin, and ones far out or near its boundary.

    Args:
        manifold: A geoopt manifold or a geomstats space.
        shape: The shape of one point. Our manifolds, products and geomstats' spaces know it.
        dtype: The dtype of the points.
    """
    subject, dtype = Subject.of(manifold, shape), value_of(draw, dtype)
    if isinstance(subject.model, SpecialOrthogonal):
        return draw(rotations(subject.model.n, dtype=dtype))
    if subject.model is not None:
        x = draw(pre_shapes(*subject.shape, dtype=dtype))
        return x * draw(st.one_of(st.just(1.0), shares(25, 400))) if subject.keeps_size else x
    x = draw(_ordinary_points(subject, dtype))
    kind = draw(st.sampled_from(["ordinary", "origin", "far", "scaled", "ordinary", "far", "ordinary"]))
    if kind == "ordinary":
        return x
    if kind == "origin":
        return _first_workable(subject, origin(subject, x)[None], x)
    # The boldest candidate comes first, so the point is as far out as its digits allow.
    boldness = (0.8 ** torch.arange(8, dtype=x.real.dtype)).reshape(-1, *(1,) * x.ndim)
    if kind == "scaled":
        candidates = x * 10 ** (draw(st.integers(-6, 6)) * boldness)
    else:
        steps = (
            draw(st.integers(1, 16)) * boldness * _direction(subject, x, draw(_coordinates(x.shape, dtype)))
        )
        walk = next((name for name in ("expmap", "retr") if subject.has(name, x)), None)
        candidates = subject.call(walk, x, steps) if walk else x + steps
    return _first_workable(subject, subject.project(candidates), x)


@st.composite
def _ordinary_points(draw: DrawFn, subject: Subject, dtype: torch.dtype) -> Tensor:
    if subject.is_geomstats:  # Its projections are partial, or missing.
        with seeded(draw(st.integers(0, 2**16))):
            return subject.methods.random().to(dtype)
    entries = draw(_coordinates(subject.shape, dtype).filter(lambda array: bool(array.any())))
    # Whole numbers can be degenerate, and a manifold can be smaller than the array.
    spare = torch.arange(1, entries.numel() + 1).square().sin().reshape(entries.shape) + entries
    arrays = [entries / (2 * entries.norm()), *(spare / (2 * 4**n * spare.norm()) for n in range(4))]
    candidates = subject.project(torch.stack(arrays))
    return _first_workable(subject, candidates, candidates[1])


def _first_workable(subject: Subject, candidates: Tensor, otherwise: Tensor) -> Tensor:
    found = candidates[is_workable(subject, candidates).flatten()]
    return (found[0] if len(found) else otherwise).detach()


def origin(subject: Subject, x: Tensor) -> Tensor:
    """The manifold's origin, or else the point that is nearest to an identity matrix or to zero."""
    try:
        start = subject.methods.origin(x.shape, dtype=x.dtype).as_subclass(Tensor).to(x).reshape(x.shape)
    except Exception:
        start = torch.eye(*x.shape[-2:], dtype=x.dtype).expand_as(x) if x.ndim > 1 else 0 * x
    return subject.project(start) if subject.has("projx", x) else x


def _direction(subject: Subject, x: Tensor, ambient: Tensor) -> Tensor:
    """The tangent part of `ambient` at unit length, or zero."""
    vector = subject.call("proju", x, ambient)
    square = subject.call("inner", x, vector, vector)
    if (
        vector.norm() <= 1e-2 * ambient.norm() or not square > 0
    ):  # What is left of a normal vector is rounding.
        return torch.zeros_like(x)
    return subject.call("proju", x, vector / square.sqrt()).detach()


@st.composite
def tangent_vectors(draw: DrawFn, manifold: Any, x: Tensor, *, max_norm: float = 1.0) -> Tensor:
    """Tangent vectors at one point `x`: of length `max_norm`, shorter down to 1e-12 of it, or zero."""
    ambient = draw(_coordinates(x.shape, x.dtype, stream=1))  # Or the simplest would be the simplest point.
    fraction = draw(st.one_of(st.just(1.0), shares(10, 100), shares(10, 100), small(12), st.just(0.0)))
    return _direction(Subject.of(manifold, x.shape), x, ambient.to(x)) * (fraction * max_norm)


@st.composite
def neighbours(
    draw: DrawFn, manifold: Any, x: Tensor, others: SearchStrategy[Tensor] | None = None
) -> Tensor:
    """A second point for `x`: one of `others`, `x` itself, nearly `x`, or on or near the cut locus of `x`.

    On other manifolds than ours it may also be `projx(2 x)`, which makes eigenvalues coincide.
    """
    subject = Subject.of(manifold, x.shape)
    kinds = ["near", "other", "same", "near the cut locus", "on the cut locus", "other"]
    kind = draw(st.sampled_from(kinds if subject.model else [*kinds, "double"]))
    if kind == "same":
        return x.clone()
    if kind == "other" or not subject.has("projx", x):
        return draw(points(subject, dtype=x.dtype) if others is None else others)
    y = x if kind == "near" else subject.project(2 * x) if kind == "double" else draw(_cut_points(subject, x))
    if kind.startswith("near"):
        y = subject.project(y + draw(small(12)) * draw(tangent_vectors(subject, y)))
    return y.detach() if subject.model else _first_workable(subject, y[None], x.clone())


@st.composite
def _cut_points(draw: DrawFn, subject: Subject, x: Tensor) -> Tensor:
    model = subject.model
    if isinstance(model, SpecialOrthogonal):
        return torch.cat([-x[:, :2], x[:, 2:]], dim=1) if model.n > 1 else x
    if isinstance(model, QuotientSpace) and 1 < model.ambient_dim < model.k_landmarks:
        # Two rotations fit equally well when the least singular values of xᵀy are equal and its
        # determinant is negative. A mirror image of x with its axes rescaled has that.
        columns, lengths, axes = torch.linalg.svd(x.double(), full_matrices=False)
        if lengths[-1] > 1e-6:
            scales = torch.cat([lengths[:-2], lengths[-1:], -lengths[-2:-1]])
            if subject.reflects:  # A mirror fits as well as none when the determinant is zero.
                scales = torch.cat([lengths[:-1], 0 * lengths[-1:]])
            return subject.project((columns * scales @ axes @ draw(rotations(len(axes)))).to(x))
    return subject.project(-x)


@st.composite
def sequences(
    draw: DrawFn,
    num_frames: Size = st.integers(1, 20),  # noqa: B008
    k_landmarks: Size = st.integers(3, 12),  # noqa: B008
    ambient_dim: Size = st.integers(2, 3),  # noqa: B008
    *,
    dtype: DType = torch.float64,
    kinds: Sequence[str] = KINDS,
) -> Tensor:
    """Raw ``(T, k, m)`` motions, whose frames stand still, tremble, drift, turn rigidly or jump."""
    k, m = value_of(draw, k_landmarks), value_of(draw, ambient_dim)
    frames = [draw(_bodies(k, m, kinds))]
    for _ in range(value_of(draw, num_frames) - 1):
        frame = frames[-1]
        move = draw(st.sampled_from(["still", "drift", "tremble", "turn", "jump"]))
        if move == "jump":
            frame = draw(_bodies(k, m, kinds))
        elif move == "turn":
            frame = frame @ draw(rotations(m))
        elif move != "still":
            step = draw(_arrays((k, m)))
            size = 0.1 * (draw(small(12)) if move == "tremble" else 1) * _centred(frame).norm()
            frame = frame + step * size / step.norm().clamp_min(1)
        frames.append(frame)
    return torch.stack(frames).to(value_of(draw, dtype))
