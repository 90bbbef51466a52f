"""The test scores of one recipe over splits and seeds, and how two of them compare."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from ...datasets import MotionSet, Split


class Estimate(NamedTuple):
    """A mean, the half-width of its 95% t interval, and the two-sided p-value against a mean of zero."""

    mean: float
    margin: float
    p_value: float

    @classmethod
    def of(cls, sample: ArrayLike) -> "Estimate":
        """One value has no interval and no p-value: both are NaN."""
        values = np.asarray(sample, float)
        mean, count = float(values.mean()), len(values)
        if count < 2:
            return cls(mean, np.nan, np.nan)
        error = float(values.std(ddof=1) / np.sqrt(count))
        p_value = 2 * stats.t.sf(abs(mean) / error, count - 1) if error else float(mean == 0)
        return cls(mean, float(error * stats.t.ppf(0.975, count - 1)), float(p_value))


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """Accuracies are fractions. Each is a mean over an exercise's folds, then over exercises."""

    data: MotionSet
    splits: Sequence[Split]
    #: ``logits[seed][split]`` has a row for each recording of ``split.test``.
    logits: Sequence[Sequence[np.ndarray]]

    @property
    def rows(self) -> np.ndarray:
        """The tested recordings, split after split."""
        return np.concatenate([split.test for split in self.splits])

    @property
    def folds(self) -> list[str]:
        """The name of each split, without its exercise."""
        return [split.name.removeprefix(f"exercise-{split.group}-") for split in self.splits]

    @property
    def accuracy(self) -> Estimate:
        """The mean over seeds, with its interval."""
        return Estimate.of(self.by_seed())

    def by_seed(self) -> np.ndarray:
        return np.mean(list(self._by_split([split.group for split in self.splits]).values()), 0)

    def by_exercise(self) -> dict[Any, float]:
        return _over_seeds(self._by_split([split.group for split in self.splits]))

    def by_fold(self) -> dict[str, float]:
        return _over_seeds(self._by_split(self.folds))

    def by_subject(self) -> dict[Any, float]:
        return _over_seeds(_means(self._hits(), self.data.subjects[self.rows].tolist()))

    @property
    def subject_accuracy(self) -> Estimate:
        """The mean over test subjects, with its interval."""
        return Estimate.of(list(self.by_subject().values()))

    def _hits(self) -> np.ndarray:
        return (
            np.array([np.concatenate(seed).argmax(1) for seed in self.logits]) == self.data.labels[self.rows]
        )

    def _by_split(self, keys: list[Any]) -> dict[Any, np.ndarray]:
        ends = np.cumsum([len(split.test) for split in self.splits])
        return _means(np.stack([part.mean(1) for part in np.split(self._hits(), ends[:-1], 1)], 1), keys)


def _means(table: np.ndarray, keys: list[Any]) -> dict[Any, np.ndarray]:
    return {key: table[:, [other == key for other in keys]].mean(1) for key in dict.fromkeys(keys)}


def _over_seeds(values: dict[Any, np.ndarray]) -> dict[Any, float]:
    return {key: float(value.mean()) for key, value in values.items()}


def paired_test(first: Outcome, second: Outcome) -> dict[str, Estimate]:
    """Paired t-tests of ``first - second``.

    Over "seeds" it asks whether the gap would survive retraining; over test "subjects", new people.
    """
    ours, theirs = first.by_subject(), second.by_subject()
    return {
        "seeds": Estimate.of(first.by_seed() - second.by_seed()),
        "subjects": Estimate.of([ours[subject] - theirs[subject] for subject in ours]),
    }
