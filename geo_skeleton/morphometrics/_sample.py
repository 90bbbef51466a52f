"""Users' landmarks as checked arrays, and as the flat variables that the tests work on."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ..errors import InputError
from ..io import Landmarks, quote
from ..statistics import Array, ProcrustesAnalysis, as_tensor, generalized_procrustes, shape_space_of

Specimens = Landmarks | Array


def as_array(values: Specimens) -> np.ndarray:
    """The numbers in float64. They may share memory with the caller's."""
    tensor = as_tensor(values.coordinates if isinstance(values, Landmarks) else values)
    return tensor.detach().cpu().double().numpy()


def names_of(landmarks: object) -> list[str] | None:
    return landmarks.names if isinstance(landmarks, Landmarks) else None


def called(names: Sequence[str] | None, rows: Iterable[int]) -> str:
    """Specimens by name, or by index where they have none."""
    return ", ".join(str(row) if names is None else quote(names[row]) for row in rows)


def coordinates(landmarks: Specimens, *, gaps: bool = False) -> np.ndarray:
    """``(n, k, m)`` landmarks of two or more usable specimens, which may hold NaN if ``gaps``."""
    points, names = as_array(landmarks), names_of(landmarks)
    shape_space_of(torch.from_numpy(points))
    if len(points) < 2 or points.shape[1] < 3:
        raise InputError(f"expected at least 2 specimens of 3 landmarks, got shape {points.shape}")
    if not np.isfinite(points).all():
        if len(rows := np.flatnonzero(np.isinf(points).any((1, 2)))):
            raise InputError(f"specimen {called(names, rows)} has an infinite coordinate")
        if not gaps:
            rows = np.flatnonzero(np.isnan(points).any((1, 2)))
            raise InputError(
                f"landmarks are missing in specimen {called(names, rows)}; "
                "fill them with estimate_missing, or leave those specimens out"
            )
    if len(rows := np.flatnonzero((points == points[:, :1]).all((1, 2)))):
        raise InputError(f"specimen {called(names, rows)} has all its landmarks at one point")
    return points


def indices(what: str, values: object, count: int) -> np.ndarray:
    """Landmark numbers as an integer array, all among the ``count`` that exist."""
    try:
        numbers = np.asarray(values)
    except ValueError:
        raise InputError(f"{what} must have rows of one length") from None
    if numbers.dtype.kind not in "iuf" or (numbers != numbers.round()).any():
        raise InputError(f"{what} must hold whole numbers, the indices of landmarks")
    for stray in numbers[(numbers < 0) | (numbers >= count)][:1]:
        raise InputError(f"{what} names landmark {stray:g}, but the landmarks count from 0 to {count - 1}")
    return numbers.astype(np.intp)


@dataclass(frozen=True, eq=False)
class Sample:
    """Superimposed shapes, or plain variables."""

    #: ``(n, p)``, centred.
    values: np.ndarray
    #: ``(k, m)`` or ``(p,)``: what was subtracted.
    mean: np.ndarray
    #: ``(n,)`` centroid sizes. Plain variables have none.
    sizes: np.ndarray | None
    names: list[str] | None

    def unflatten(self, rows: np.ndarray) -> np.ndarray:
        return rows.reshape(*rows.shape[:-1], *self.mean.shape)

    def shapes(self, rows: np.ndarray) -> np.ndarray:
        """Deviations ``(..., p)`` as shapes ``(..., k, m)``."""
        return self.mean + self.unflatten(rows)


def superimpose(landmarks: Specimens, names: list[str] | None = None) -> Sample:
    """Project ``(n, k, m)`` landmarks onto the tangent plane at their mean. ``(n, p)`` is only centred."""
    values, names, sizes = as_array(landmarks), names or names_of(landmarks), None
    if values.ndim in (1, 2):
        values = values[:, None] if values.ndim == 1 else values
        if len(rows := np.flatnonzero(~np.isfinite(values).all(1))):
            raise InputError(f"a value is missing or infinite for specimen {called(names, rows)}")
    else:
        fit = generalized_procrustes(coordinates(landmarks))
        warn_of_mirror_images(fit, names)
        values, sizes = (fit.tangent + fit.mean).numpy(), fit.sizes.numpy()
    if not values.size or np.ptp(values, axis=0).max() <= 1e-13 * np.abs(values[0]).max():
        raise InputError("the specimens do not differ, so there is nothing to analyse")
    mean = values.mean(0)
    return Sample((values - mean).reshape(len(values), -1), mean, sizes, names)


def warn_of_mirror_images(fit: ProcrustesAnalysis, names: list[str] | None) -> None:
    # The cosine of the distance is the sum of these. A reflection changes the sign of the least.
    overlaps = np.linalg.eigvalsh(fit.mean.numpy().T @ fit.aligned.numpy())
    gap = 1 - overlaps.sum(1)
    if len(rows := np.flatnonzero(-2 * overlaps[:, 0] > gap / 2 + 1e-12)):
        message = f"specimen {called(names, rows)} fits much better when mirrored; see find_outliers"
        warnings.warn(message, stacklevel=4)


def narrowed(values: np.ndarray) -> np.ndarray:
    """Rows with the same inner products, in no more columns than there are rows."""
    return np.asarray(np.linalg.qr(values.T, mode="r")).T if values.shape[1] > len(values) else values
