"""The E2E-GNet paper's measures other than accuracy (its Appendices A and D)."""

import copy
import time
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import special
from torch import Tensor, nn

from ...errors import InputError
from ._outcome import Outcome


def _scores(x: ArrayLike, y: ArrayLike, *, paired: bool) -> tuple[np.ndarray, np.ndarray]:
    x, y = np.asarray(x, float), np.asarray(y, float)
    if x.ndim != 1 or y.ndim != 1 or not (len(x) and len(y)) or (paired and len(x) != len(y)):
        same = " of one length" * paired
        raise InputError(f"expected two lists of scores{same}, got shapes {x.shape} and {y.shape}")
    return x, y


def separation_degree(x: ArrayLike, y: ArrayLike) -> float:
    """Equation 5: the mean of ``(x - y) / (x + y)`` over all pairs of scores. Two zeros count as 0."""
    x, y = _scores(x, y, paired=False)
    if min(x.min(), y.min()) < 0:
        raise InputError("the separation degree needs scores that are not negative")
    return float(np.mean([((one - y) / (one + y).clip(np.finfo(float).tiny)).mean() for one in x]))


def distance_metric(x: ArrayLike, y: ArrayLike) -> float:
    """Equation 6, as a mean over the pairs ``(x[i], y[i])``: the mean gap over the root mean square gap."""
    gaps = np.subtract(*_scores(x, y, paired=True))
    return float(np.abs(gaps).mean() / np.sqrt(np.mean(gaps**2))) if gaps.any() else 0.0


def correlation(x: ArrayLike, y: ArrayLike) -> float:
    """Equation 7: Pearson's r. It is NaN if either list is constant."""
    x, y = _scores(x, y, paired=True)
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else np.nan


def euclidean_distance(x: ArrayLike, y: ArrayLike) -> float:
    """Equation 8."""
    return float(np.linalg.norm(np.subtract(*_scores(x, y, paired=True))))


def score_measures(outcome: Outcome) -> dict[str, float]:
    """The measures of Table 14 for two classes, as means over seeds and exercises; else empty.

    A recording's score is the sigmoid of its logit for the second class, or that class's softmax
    probability. SD and DM set the second class's recordings against the first's, and DM pairs them in
    data order. Where the data has clinical scores, scaled here to [0, 1], CR and ED compare with those.
    """
    data, rows = outcome.data, outcome.rows
    if len(data.class_names) != 2:
        return {}
    groups = np.zeros(len(rows)) if data.groups is None else data.groups[rows]
    found: dict[str, list[float]] = {}
    for seed in outcome.logits:
        logits = np.concatenate(seed).astype(float)
        for kind, margin in ("sigmoid", logits[:, 1]), ("softmax", logits[:, 1] - logits[:, 0]):
            for group in np.unique(groups):
                members = np.flatnonzero(groups == group)
                members = members[np.argsort(rows[members])]
                scores, labels = special.expit(margin[members]), data.labels[rows[members]]
                x, y = scores[labels == 1], scores[labels == 0]
                values = {}
                if pairs := min(len(x), len(y)):
                    values = {"SD": separation_degree(x, y), "DM": distance_metric(x[:pairs], y[:pairs])}
                if data.scores is not None and (known := np.isfinite(data.scores[rows[members]])).any():
                    low, high = np.nanmin(data.scores), np.nanmax(data.scores)
                    pair = scores[known], (data.scores[rows[members]][known] - low) / (high - low or 1)
                    values |= {"CR": correlation(*pair), "ED": euclidean_distance(*pair)}
                for name, value in values.items():
                    found.setdefault(f"{name} ({kind})", []).append(value)
    return {name: float(np.mean(values)) for name, values in found.items()}


class Cost(NamedTuple):
    parameters: int
    #: Floating-point operations in matrix products and convolutions, two for each multiply-add.
    flops: int
    #: Median time of a forward pass.
    seconds: float


@torch.no_grad()
def cost(network: nn.Module, example: Tensor, repeats: int = 20) -> Cost:
    """The size of a network, and the work and time that it takes for the batch ``example``."""
    from torch.utils.flop_counter import FlopCounterMode

    training, times = network.training, []
    twin = copy.deepcopy(network).double().eval()  # in float64 every product of the head goes through torch
    network.eval()
    try:
        with FlopCounterMode(display=False) as counter:
            twin(example.double())
        for _ in range(repeats):
            start = time.perf_counter()
            network(example).cpu()
            times.append(time.perf_counter() - start)
    finally:
        network.train(training)
    return Cost(
        sum(p.numel() for p in network.parameters()), counter.get_total_flops(), float(np.median(times))
    )
