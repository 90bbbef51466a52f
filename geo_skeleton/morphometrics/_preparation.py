"""A study's specimens on their way from the file to the analysis."""

import warnings
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import torch

from ..errors import InputError
from ..io import Landmarks, quote
from ..statistics import shape_space_of
from ._design import as_label, read_groups
from ._join import TableLike, joined
from ._missing import estimate_missing
from ._outliers import mirrored_specimens
from ._sample import called
from ._sliding import slide_semilandmarks
from ._symmetry import BilateralSymmetry


class Preparation:
    """The sample, its table, and a sentence on each thing that was done to them."""

    def __init__(self, landmarks: Landmarks) -> None:
        self.sample = landmarks
        #: The index in the file of each landmark that is left.
        self.kept = list(range(landmarks.coordinates.shape[1]))
        #: A data frame indexed by name, once a table is joined.
        self.table: Any = None
        self.methods: list[str] = []
        #: Whether a coordinate differs from the file's.
        self.edited = False

    def exclude(self, names: Collection[str]) -> None:
        known = self.sample.names
        for name in sorted(set(names) - set(known)):
            raise InputError(f"no specimen {quote(name)} to exclude; the names are like {quote(known[0])}")
        if (unwanted := np.isin(known, list(names))).any():
            self.methods.append(f"Specimen {called(known, np.flatnonzero(unwanted))} was excluded.")
            self.sample = _chosen(self.sample, np.flatnonzero(~unwanted))

    def drop_incomplete(self, drop: str | None, estimate: bool) -> None:
        data, missing = self.sample, np.isnan(self.sample.coordinates[..., 0])
        # A specimen that was never digitised would take every landmark with it.
        specimens = missing.all(1) if drop == "landmarks" or estimate else missing.any(1)
        landmarks = missing[~specimens].any(0) & (drop == "landmarks")
        if missing.any() and drop is None and not estimate:
            specimen, landmark = np.argwhere(missing)[0]
            raise InputError(
                f"{data.source}: specimen {quote(data.names[specimen])} lacks landmark {landmark + 1}. Leave "
                f"out the incomplete specimens ({specimens.sum()}) with --drop specimens, or the incomplete "
                f"landmarks ({missing[~missing.all(1)].any(0).sum()}) with --drop landmarks, or fill the "
                "gaps with --estimate"
            )
        left_out = [f"specimen {quote(name)}" for name in compress(data.names, specimens)]
        if left_out := left_out + [f"landmark {index + 1}" for index in np.flatnonzero(landmarks)]:
            warnings.warn(f"left out as incomplete: {', '.join(left_out)}", stacklevel=3)
            data = _chosen(data, np.flatnonzero(~specimens))
            labels = data.landmark_names and list(compress(data.landmark_names, ~landmarks))
            self.sample = replace(data, coordinates=data.coordinates[:, ~landmarks], landmark_names=labels)
            self.kept = np.flatnonzero(~landmarks).tolist()

    def renumbered(self, option: str, lists: Iterable[Iterable[int]]) -> list[list[int]]:
        """Lists of the file's landmarks as indices among those that are left."""
        places = {index: place for place, index in enumerate(self.kept)}
        try:
            return [[places[index] for index in own] for own in lists]
        except KeyError as error:
            raise InputError(
                f"{option} needs landmark {error.args[0] + 1}, which was dropped; use --estimate instead"
            ) from None

    def join(self, table: TableLike, columns: Collection[str]) -> None:
        """Keep the table for the tests, and add its columns to the attributes as text."""
        self.table = joined(self.sample, table, wanted=columns).rename_axis("specimen")
        if table is not None:
            cells = self.table.astype(object).where(self.table.notna(), "")
            added = {name: list(map(as_label, cells[name])) for name in cells}
            self.sample = replace(self.sample, attributes=added)

    def face_one_way(self, sides: str) -> None:
        """Mirror a side that was digitised as the other's mirror image, as the next steps compare them."""
        labels, codes = read_groups(sides, self.sample, self.table)
        points = self.sample.coordinates
        shared = torch.from_numpy(points[:, ~np.isnan(points).any((0, 2))])
        if len(labels) == 2 and shared.shape[1] > shared.shape[2]:
            counts = np.bincount(codes[mirrored_specimens(shape_space_of(shared).projx(shared))], minlength=2)
            if 2 * np.ptp(counts / np.bincount(codes)) > 1:
                points = points.copy()
                points[codes == counts.argmax(), :, 0] *= -1
                self._edit(points, f"Side {quote(labels[counts.argmax()])} was mirrored.")

    def estimate(self) -> None:
        if (missing := np.isnan(self.sample.coordinates[..., 0])).any():
            where = called(self.sample.names, np.flatnonzero(missing.any(1)))
            sentence = f"Missing landmarks ({missing.sum()}) were estimated by thin-plate splines in {where}."
            self._edit(estimate_missing(self.sample), sentence)

    def slide(
        self, curves: Sequence[Sequence[int]], surfaces: Sequence[Sequence[int]], criterion: str
    ) -> None:
        lists = self.renumbered("--curves", curves), self.renumbered("--surfaces", surfaces)
        tracks = " and ".join(compress(("curves", "surfaces"), lists))
        measure = "bending energy" if criterion == "bending" else "Procrustes distance"
        sentence = f"Semilandmarks slid on each specimen's own {tracks} to minimise {measure}."
        self._edit(slide_semilandmarks(self.sample, *lists, criterion), sentence)

    def _edit(self, points: np.ndarray, sentence: str) -> None:
        self.sample, self.edited = replace(self.sample, coordinates=points), True
        self.methods.append(sentence)

    def symmetrise(self, symmetry: BilateralSymmetry, individuals: str | None) -> list[str]:
        """Go on with one shape an individual, and return the columns that had no one value for each."""
        data, count = self.sample, len(self.sample.names)
        who = np.arange(count) if individuals is None else read_groups(individuals, data, self.table)[1]
        first = np.unique(who, return_index=True)[1]
        size_of = shape_space_of(torch.from_numpy(data.coordinates)).centroid_size
        sizes = np.bincount(who, size_of(torch.from_numpy(data.coordinates))) / np.bincount(who)
        factors = sizes / size_of(torch.from_numpy(symmetry.symmetric)).numpy()
        varying = [
            key for key, cells in data.attributes.items() if cells != [cells[row] for row in first[who]]
        ]
        self.sample = Landmarks(
            symmetry.symmetric * factors[:, None, None],
            symmetry.individuals,
            data.landmark_names,
            [[] for _ in first],
            np.bincount(who, data.scales) / np.bincount(who),
            {key: cells for key, cells in _chosen(data, first).attributes.items() if key not in varying},
            data.source,
        )
        table = self.table.drop(columns=varying, errors="ignore").iloc[first]
        self.table = table.set_axis(symmetry.individuals).rename_axis("specimen")
        self.methods.append(
            "All later steps use each individual's symmetric shape, at its mean centroid size."
        )
        return varying


def _chosen(data: Landmarks, rows: np.ndarray) -> Landmarks:
    return replace(
        data,
        coordinates=data.coordinates[rows],
        names=[data.names[row] for row in rows],
        curves=[data.curves[row] for row in rows],
        scales=data.scales[rows],
        attributes={key: [cells[row] for row in rows] for key, cells in data.attributes.items()},
    )
