"""Functions of an angle that stay smooth at zero. Each takes a square, and guards its unused branch."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

_SMALL = 1e-2


def dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum((-2, -1), keepdim=True)


def root(square: Tensor) -> Tensor:
    """The square root, with a gradient of zero at zero."""
    zero = square <= 0
    return torch.where(zero, 0.0, torch.where(zero, 1.0, square).sqrt())


def _series(coefficients: Sequence[float], x: Tensor) -> Tensor:
    value = coefficients[-1] * x
    for coefficient in coefficients[-2:0:-1]:
        value = (value + coefficient) * x
    return value + coefficients[0]


def sinc(angle2: Tensor) -> Tensor:
    """sin θ / θ from θ²."""
    small = angle2 < _SMALL
    angle, square = torch.where(small, 1.0, angle2).sqrt(), torch.where(small, angle2, 1.0)
    series = _series([(-1) ** n / math.factorial(2 * n + 1) for n in range(6)], square)
    return torch.where(small, series, angle.sin() / angle)


def versinc(angle2: Tensor) -> Tensor:
    """(1 - cos θ) / θ² from θ²."""
    return 0.5 * sinc(0.25 * angle2) ** 2


def arc_ratio(near2: Tensor, far2: Tensor) -> Tensor:
    """2 atan2(a, b) / a from a² and b². For a = |x - y| and b = |x + y| it is the arc over its chord."""
    small = near2 < 0.1 * _SMALL * far2
    near, far = torch.where(small, 1.0, near2).sqrt(), root(far2)
    inverse = 1 / torch.where(small, far, 1.0)
    series = _series([(-1) ** n / (2 * n + 1) for n in range(7)], near2 * (inverse * inverse))
    return 2 * torch.where(small, series * inverse, near.atan2(far) / near)
