"""The ANOVA of individuals by sides, with the shuffle that suits each effect."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from ._anova import anova_table
from ._resampling import shuffles, verdict
from ._sample import narrowed

if TYPE_CHECKING:
    from pandas import DataFrame


def _squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("...p,...p->...", rows, rows)


class TwoSides:
    """Centred rows, each of an individual and a side. With unequal replicates, the sums are of type II.

    In object symmetry the second half of the rows mirror the first, and ``dimensions`` are those of the
    symmetric and of the asymmetric variation.
    """

    def __init__(
        self,
        values: np.ndarray,
        who: np.ndarray,
        side: np.ndarray,
        counts: np.ndarray,
        dimensions: tuple[int, int] | None = None,
    ) -> None:
        self.values, self.who, self.side, self.counts, self.dimensions = values, who, side, counts, dimensions
        #: ``(individuals, 2, p)``
        self.cells = np.zeros((len(counts), 2, values.shape[1]))
        np.add.at(self.cells, (who, side), values)
        self.cells /= counts[:, :, None]
        self.centred = self.cells - np.einsum("is,isp->sp", counts / counts.sum(0), self.cells)
        self.differences = self.cells[:, 0] - self.cells[:, 1]
        #: The precision of each difference.
        self.weights = counts.prod(1) / counts.sum(1)
        self.directional, self.fluctuating = self._split(self.differences)
        self.individual = max(0.0, float((counts * _squares(self.centred)).sum() - self.fluctuating))
        self.error = _squares(values - self.cells[who, side]).sum()

    def _split(self, differences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sums of squares of side and of the interaction, from ``(..., individuals, p)`` differences."""
        directional = _squares(self.weights @ differences) / self.weights.sum()
        return directional, (_squares(differences) @ self.weights - directional).clip(0)

    def table(self, n_resamples: int, rng: np.random.Generator) -> "DataFrame":
        df, error_df = len(self.cells) - 1, len(self.values) - self.counts.size
        total = float(_squares(self.values).sum())
        effects: dict[str, tuple] = {
            "individual": (df, self.individual, self._individuals),
            "side": (1, self.directional, self._sides),
            "individual:side": (df, self.fluctuating, self._interactions),
        }
        rows: list[tuple] = []
        for name, (own_df, ss, shuffled) in effects.items():
            below_df, below = (error_df, self.error) if name == "individual:side" else (df, self.fluctuating)
            rows.append((own_df, float(ss)))
            if below_df and below > 1e-14 * total:
                null = [top.clip(0) / rest.clip(1e-14 * total) for top, rest in shuffled(n_resamples, rng)]
                rows[-1] += (ss / own_df / (below / below_df), *verdict(ss / below, np.concatenate(null)))
        terms = [*effects, "Residuals"][: 3 + bool(error_df)]
        return anova_table(terms, [*rows, (error_df, self.error)][: len(terms)], total, len(self.values))

    # Each of these yields batches of the effect's sum of squares, and of the one that it is tested over.

    def _coins(self, n_resamples: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        count = len(self.cells)
        for orders in shuffles(2 * count, n_resamples, rng, 2 * count):
            yield orders[:, :count] < orders[:, count:]

    def _sides(self, n_resamples: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Exchange an individual's sides, or not."""
        differences = narrowed(self.differences)
        for coins in self._coins(n_resamples, rng):
            ss = _squares(np.where(coins, self.weights, -self.weights) @ differences) / self.weights.sum()
            yield ss, self.directional + self.fluctuating - ss

    def _individuals(
        self, n_resamples: int, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        first, second = self.centred.swapaxes(0, 1)
        if self.dimensions is None:  # pair the sides at random
            products, rows = self.weights[:, None] * first @ second.T, np.arange(len(first))
            for orders in shuffles(len(rows), n_resamples, rng, len(rows)):
                change = 2 * (products[rows, orders].sum(1) - products.trace())
                yield self.individual + change, self.fluctuating - change
        else:  # exchange an individual's symmetric and asymmetric variation, dimension for dimension
            symmetric, asymmetric = self.dimensions
            excess = self.weights * (
                _squares(first + second) / symmetric - _squares(first - second) / asymmetric
            )
            for coins in self._coins(n_resamples, rng):
                yield (
                    self.individual - symmetric * coins @ excess,
                    self.fluctuating + asymmetric * coins @ excess,
                )

    def _interactions(
        self, n_resamples: int, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Without the mean asymmetry, shuffle each individual's rows, or else whole objects' asymmetries."""
        n, count, signs = len(self.values), len(self.cells), 1 - 2 * self.side
        mean = self.weights @ self.differences / self.weights.sum()
        values = narrowed(self.values - signs[:, None] * mean / 2)
        shares, grouped = signs / self.counts[self.who, self.side], np.argsort(self.who, kind="stable")
        for orders in shuffles(
            n // 2 if self.dimensions else n, n_resamples, rng, count * values.shape[1] + n
        ):
            if self.dimensions:
                sources = np.hstack([orders, orders + n // 2])
            else:
                sources = np.argsort(self.who * n + orders)[:, np.argsort(grouped)]
            targets = self.who + count * np.arange(len(orders))[:, None]
            contrasts = csr_array(
                (np.tile(shares, len(orders)), (targets.ravel(), sources.ravel())), (count * len(orders), n)
            )
            directional, fluctuating = self._split((contrasts @ values).reshape(len(orders), count, -1))
            yield fluctuating, self.fluctuating + self.error - directional - fluctuating
