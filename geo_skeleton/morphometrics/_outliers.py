"""Specimens that were probably digitised wrongly."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import torch
from scipy.stats import median_abs_deviation

from ..errors import InputError
from ..statistics import generalized_procrustes, shape_space_of
from ._extra import require
from ._printing import printed
from ._resampling import progress
from ._sample import Specimens, coordinates, names_of

if TYPE_CHECKING:
    from pandas import DataFrame

#: Swaps are sought among this many of a specimen's most displaced landmarks.
_SUSPECTS = 12


@dataclass(frozen=True, eq=False)
class Outliers:
    """What `find_outliers` returns. Printing it gives the table."""

    #: A row for each suspect, the farthest first, by name or else by index: its distance, the landmark that
    #: is most out of place, whether it is mirrored, and the pairs of landmarks that are swapped.
    table: "DataFrame"
    #: ``(n,)``: each specimen's Riemannian distance from the median shape.
    distances: np.ndarray = field(repr=False)
    #: The distance beyond which a specimen is a suspect.
    limit: float
    #: ``(n, k, m)``: the landmarks with swaps and mirrorings undone. Other outliers are as they were.
    corrected: np.ndarray = field(repr=False)

    def __str__(self) -> str:
        title = f"Suspects: {len(self.table)} of {len(self.distances)}; the limit is {self.limit:.3g} rad"
        return printed(f"{title}, and landmarks count from 0", self.table) if len(self.table) else title


def find_outliers(landmarks: Specimens, *, threshold: float = 3.5) -> Outliers:
    """Name the specimens that lie far from the others, are mirrored, or have landmarks swapped.

    Two landmarks count as swapped where the arrow between them errs by five times the median for that
    pair, and the exchange at least halves that error and leaves the specimen no outlier.

    Args:
        landmarks: Raw ``(n, k, m)`` landmarks of five or more specimens, or what `read_landmarks` returns.
        threshold: How many standard deviations the log distance may lie above its median. The deviation is
            taken from the median absolute deviation, which outliers do not inflate.

    Returns:
        The suspects, and the landmarks as they would be once corrected.
    """
    raw, names = coordinates(landmarks), names_of(landmarks)
    if len(raw) < 5 or not threshold > 0:
        raise InputError(
            f"outliers need 5 or more specimens and a positive threshold, not {len(raw)} and {threshold}"
        )
    space, corrected = shape_space_of(torch.from_numpy(raw)), raw.copy()

    def turned(points: np.ndarray) -> np.ndarray:
        return space.align(median, torch.from_numpy(points)).numpy()

    mirrored = np.isin(np.arange(len(raw)), mirrored_specimens(space.projx(torch.from_numpy(raw))))
    corrected[mirrored, :, 0] *= -1
    median = generalized_procrustes(corrected).mean
    for _ in range(3):
        median = space.projx(torch.from_numpy(np.median(turned(corrected), axis=0)))
    centre, distances = median.numpy(), space.dist(median, torch.from_numpy(raw)).numpy()
    logs = np.log(space.dist(median, torch.from_numpy(corrected)).numpy().clip(1e-9))
    limit = float(np.exp(np.median(logs) + threshold * median_abs_deviation(logs, scale="normal")))
    errors = turned(corrected) - centre
    swaps: list[list[tuple[int, int]]] = [[] for _ in raw]
    with progress(len(raw), "Checking") as bar:
        for row, specimen in enumerate(raw):
            least = min(limit, np.exp(logs[row]))
            # A swap can pass for a mirroring, so the specimen as digitised gets a try too.
            for flip in [False, True][: 1 + mirrored[row]]:
                own = specimen * np.r_[1 - 2 * flip, np.ones(raw.shape[2] - 1)]
                found = _swaps(own, turned, centre, errors)
                if found and (distance := float(space.dist(median, torch.from_numpy(own)))) <= least:
                    corrected[row], swaps[row], mirrored[row], least = own, found, flip, distance
            bar.update()

    suspects = (distances > limit * (1 + 1e-9)) | mirrored | np.array(list(map(bool, swaps)))
    rows = [row for row in np.argsort(-distances) if suspects[row]]
    columns = {
        "distance": distances[rows],
        "landmark": np.linalg.norm(turned(raw) - centre, axis=2).argmax(1)[rows],
        "mirrored": mirrored[rows],
        "swapped": [swaps[row] for row in rows],
    }
    table = require("pandas").DataFrame(columns, [names[row] if names else row for row in rows])
    return Outliers(table.rename_axis("Specimen"), distances, limit, corrected)


def _swaps(
    points: np.ndarray, turned: Callable[[np.ndarray], np.ndarray], centre: np.ndarray, errors: np.ndarray
) -> list[tuple[int, int]]:
    """Undo the clear swaps of one specimen in place, the most helpful first, and list them."""
    found: list[tuple[int, int]] = []
    while len(found) < _SUSPECTS:
        worst = np.sort(np.argsort(-np.square(turned(points) - centre).sum(1))[:_SUSPECTS])
        first, second = (worst[index] for index in np.triu_indices(len(worst), 1))
        trials, rows = np.tile(points, (len(first), 1, 1)), np.arange(len(first))
        trials[rows, first], trials[rows, second] = points[second], points[first]
        shapes = turned(trials)
        arrows, usual = shapes[rows, first] - shapes[rows, second], centre[first] - centre[second]
        before, after = np.linalg.norm([arrows + usual, arrows - usual], axis=2)
        costs = np.square(shapes - centre).sum((1, 2))
        helpful = np.flatnonzero((after < before / 2) & (costs < np.square(turned(points) - centre).sum()))
        for trial in helpful[costs[helpful].argsort()]:
            a, b = int(first[trial]), int(second[trial])
            if before[trial] > 5 * np.median(np.linalg.norm(errors[:, a] - errors[:, b], axis=1)):
                points[:] = trials[trial]
                found.append((a, b))
                break
        else:
            break
    # A detour through a third landmark is no swap of its own.
    order, direct = np.arange(len(points)), []
    for a, b in found:
        order[[a, b]] = order[[b, a]]
    for a in sorted({index for pair in found for index in pair}):
        if (b := int(np.flatnonzero(order == a)[0])) != a:
            order[[a, b]] = order[[b, a]]
            direct.append((a, b))
    return direct


def mirrored_specimens(shapes: torch.Tensor) -> list[int]:
    """The specimens whose mirror images lie at least 5% nearer the mean of the majority's handedness."""
    space, images = shape_space_of(shapes), shapes.clone()
    images[..., 0] *= -1
    # The plain mean of a mixed sample has neither handedness, so start from one specimen.
    mean = shapes[0]
    for _ in range(3):
        flipped = space.dist(mean, images) < space.dist(mean, shapes)
        if 2 * flipped.sum() > len(shapes):
            flipped = ~flipped
        mean = generalized_procrustes(torch.where(flipped[:, None, None], images, shapes)).mean
    # A flat specimen in 3D is its own mirror image, but for noise.
    return torch.where(space.dist(mean, images) < 0.95 * space.dist(mean, shapes) - 1e-9)[0].tolist()
