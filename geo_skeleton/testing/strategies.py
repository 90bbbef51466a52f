"""Hypothesis strategies that reach the hard places of shape space on purpose.

Each draws one tensor. Sizes and dtypes are values or strategies. Examples shrink towards small sizes,
the first of the `kinds`, and whole numbers.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np
import torch
from geoopt import Manifold
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy
from torch import Tensor

from ..manifolds import KendallShapeSpace, PreShapeSpace, SpecialOrthogonal

T = TypeVar("T")
Size = int | SearchStrategy[int]
DType = torch.dtype | SearchStrategy[torch.dtype]

#: The kinds of configuration. Planar and collinear ones lose dimensions exactly; thin ones are within
#: 1e-1 to 1e-4 of a line; symmetric ones have equal principal axes; clustered ones have two close landmarks.
KINDS = ("generic", "planar", "symmetric", "clustered", "thin", "collinear")


def _value(draw: DrawFn, value: T | SearchStrategy[T]) -> T:
    return draw(value) if isinstance(value, SearchStrategy) else value


def _small(most: int) -> SearchStrategy[float]:
    return st.integers(1, most).map(lambda exponent: 10.0**-exponent)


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
    n = _value(draw, n)
    kind = draw(st.sampled_from(["identity", "generic", "tiny", "half-turn", "nearly half-turn"]))
    rotation = torch.eye(n, dtype=torch.float64)
    if kind != "identity" and n > 1:
        entries = draw(_arrays((n, n)))
        generator = entries - entries.mT
        if kind != "generic":
            generator = generator * (0.0 if kind == "half-turn" else draw(_small(12)))
        rotation = torch.linalg.matrix_exp(generator)
        rotation = 1.5 * rotation - 0.5 * rotation @ rotation.mT @ rotation  # Orthogonal to the last digit.
        if kind.endswith("half-turn"):
            rotation[list(draw(st.sampled_from(list(combinations(range(n), 2)))))] *= -1
    return rotation.to(_value(draw, dtype))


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
        x[:, 1:] *= draw(_small(4))
    elif kind == "clustered" and k > 2:
        x[1] = x[0] + draw(_small(12)) * x[1]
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
    k, m = _value(draw, k_landmarks), _value(draw, ambient_dim)
    x = draw(_bodies(k, m, kinds))
    if draw(st.booleans()):
        x = (x + draw(_arrays((m,)))) * 10.0 ** draw(st.integers(-6, 6))
    return x.to(_value(draw, dtype))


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
    x = _centred(draw(_bodies(_value(draw, k_landmarks), _value(draw, ambient_dim), kinds)))
    return (x / x.norm()).to(_value(draw, dtype))


@st.composite
def points(
    draw: DrawFn, manifold: Manifold, shape: Sequence[int] | None = None, *, dtype: DType = torch.float64
) -> Tensor:
    """Points of any manifold. Other manifolds than ours need `shape`, and project arrays of norm ½."""
    dtype = _value(draw, dtype)
    if isinstance(manifold, PreShapeSpace | KendallShapeSpace):
        return draw(pre_shapes(manifold.k_landmarks, manifold.ambient_dim, dtype=dtype))
    if isinstance(manifold, SpecialOrthogonal):
        return draw(rotations(manifold.n, dtype=dtype))
    if shape is None:
        raise TypeError(f"give the shape of a point of {manifold!r}, or a strategy for its points")
    entries = draw(_arrays(shape).filter(lambda array: bool(array.any())))
    return manifold.projx((entries / (2 * entries.norm())).to(dtype)).detach()


@st.composite
def tangent_vectors(draw: DrawFn, manifold: Manifold, x: Tensor, *, max_norm: float = 1.0) -> Tensor:
    """Tangent vectors at one point `x`: of length `max_norm`, shorter down to 1e-12 of it, or zero."""
    ambient = draw(_arrays(x.shape, stream=1)).to(x)  # Or the simplest one would be the simplest point.
    vector = manifold.proju(x, ambient.clone())
    length = manifold.inner(x, vector).sum().sqrt()
    if vector.norm() <= 1e-2 * ambient.norm():  # What is left of a normal vector is rounding.
        return torch.zeros_like(x)
    fraction = draw(st.one_of(st.just(1.0), st.floats(0.1, 1), st.floats(0.1, 1), _small(12), st.just(0.0)))
    return (manifold.proju(x, vector / length) * (fraction * max_norm)).detach()


@st.composite
def neighbours(
    draw: DrawFn, manifold: Manifold, x: Tensor, others: SearchStrategy[Tensor] | None = None
) -> Tensor:
    """A second point for `x`: one of `others`, `x` itself, nearly `x`, or on or near the cut locus of `x`."""
    kind = draw(st.sampled_from(["near", "other", "same", "near the cut locus", "on the cut locus"]))
    if kind == "same":
        return x.clone()
    if kind == "other":
        return draw(points(manifold, x.shape, dtype=x.dtype) if others is None else others)
    y = x if kind == "near" else draw(_cut_points(manifold, x))
    if kind != "on the cut locus":
        y = manifold.projx(y + draw(_small(12)) * draw(tangent_vectors(manifold, y)))
    return y.detach()


@st.composite
def _cut_points(draw: DrawFn, manifold: Manifold, x: Tensor) -> Tensor:
    if isinstance(manifold, SpecialOrthogonal) and manifold.n > 1:
        return torch.cat([-x[:, :2], x[:, 2:]], dim=1)
    if isinstance(manifold, KendallShapeSpace) and 1 < manifold.ambient_dim < manifold.k_landmarks:
        # Two rotations fit equally well when the least singular values of xᵀy are equal and its
        # determinant is negative. A mirror image of x with its axes rescaled has that.
        columns, lengths, axes = torch.linalg.svd(x.double(), full_matrices=False)
        if lengths[-1] > 1e-6:
            scales = torch.cat([lengths[:-2], lengths[-1:], -lengths[-2:-1]])
            return manifold.projx((columns * scales @ axes @ draw(rotations(len(axes)))).to(x))
    return manifold.projx(-x)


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
    k, m = _value(draw, k_landmarks), _value(draw, ambient_dim)
    frames = [draw(_bodies(k, m, kinds))]
    for _ in range(_value(draw, num_frames) - 1):
        frame = frames[-1]
        move = draw(st.sampled_from(["still", "drift", "tremble", "turn", "jump"]))
        if move == "jump":
            frame = draw(_bodies(k, m, kinds))
        elif move == "turn":
            frame = frame @ draw(rotations(m))
        elif move != "still":
            step = draw(_arrays((k, m)))
            size = 0.1 * (draw(_small(12)) if move == "tremble" else 1) * _centred(frame).norm()
            frame = frame + step * size / step.norm().clamp_min(1)
        frames.append(frame)
    return torch.stack(frames).to(_value(draw, dtype))
