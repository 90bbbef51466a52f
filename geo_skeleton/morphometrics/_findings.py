"""What a whole study finds."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from sklearn.pipeline import Pipeline

from ..io import Landmarks, quote
from ..statistics import ProcrustesAnalysis
from ._anova import ProcrustesAnova
from ._outliers import Outliers
from ._pairwise import Pairwise
from ._printing import printed
from ._symmetry import BilateralSymmetry

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class ShapeAnalysis:
    """What `analyze_shapes` returns. Printing it gives a summary and the tables."""

    #: The n specimens and k landmarks that were analysed. In a study of symmetry, each individual's
    #: symmetric shape at its mean size. The table's columns are among the attributes.
    sample: Landmarks
    #: Each landmark's number in the file, from 1.
    numbers: list[int]
    fit: ProcrustesAnalysis
    #: A fitted ``make_pipeline(TangentSpace(), PCA())``.
    model: Pipeline
    #: ``(n, components)``, in radians.
    scores: np.ndarray
    #: The names of the specimens that fit the others better when mirrored.
    mirrored: list[str]
    #: Each of these four is None where the study had no such step.
    outliers: Outliers | None = None
    symmetry: BilateralSymmetry | None = None
    anova: ProcrustesAnova | None = None
    pairwise: Pairwise | None = None
    #: What was done, a sentence a step.
    methods: list[str] = field(default_factory=list)

    @property
    def summary(self) -> list[str]:
        """A few lines on the sample."""
        distances, shares = self.fit.distances.numpy(), self.model[-1].explained_variance_ratio_
        unit = "individuals (symmetric shapes)" if self.symmetry else "specimens"
        lines = [
            "{} {unit}, {} landmarks in {}D".format(*self.sample.coordinates.shape, unit=unit),
            f"Share of variance: {', '.join(f'PC{i + 1} {x:.1%}' for i, x in enumerate(shares[:5]))}",
            f"Farthest from the mean: {quote(self.sample.names[distances.argmax()])} "
            f"at {distances.max():.3f} rad (median {np.median(distances):.3f})",
        ]
        if self.mirrored:
            lines.append(f"Fit better when mirrored: {', '.join(map(repr, self.mirrored))}")
        if self.outliers and self.outliers.table.empty:
            lines.append("No specimen is a suspected outlier")
        return lines

    @property
    def tables(self) -> dict[str, tuple[str, "DataFrame"]]:
        """The title and frame of each result, by the name of its file. Landmarks count from 1."""
        tables = {}
        if self.outliers and len(frame := self.outliers.table.copy()):
            frame["landmark"] = [self.numbers[index] for index in frame["landmark"]]
            frame["swapped"] = [
                ", ".join(f"{self.numbers[a]} and {self.numbers[b]}" for a, b in own)
                for own in frame["swapped"]
            ]
            title = f"Suspected outliers, all kept: mirrored, swapped or beyond {self.outliers.limit:.3g} rad"
            tables["outliers"] = title, frame.rename(columns={"landmark": "worst landmark"})
        if self.symmetry:
            tables["symmetry"] = f"Symmetry: {' against '.join(self.symmetry.sides)}", self.symmetry.table
            if self.symmetry.size_table is not None:
                tables["symmetry_size"] = "Symmetry of centroid size", self.symmetry.size_table
        if self.anova:
            frame = self.anova.table.copy()
            frame.insert(0, "kind", [self.anova.kinds.get(term, "") for term in frame.index])
            tables["anova"] = self.anova.title, frame
        if self.pairwise:
            tables["pairwise"] = self.pairwise.title, self.pairwise.table
        return tables

    def __str__(self) -> str:
        return "\n\n".join(["\n".join(self.summary), *(printed(*table) for table in self.tables.values())])
