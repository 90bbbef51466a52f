"""A law, and the verdict on it."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ._probe import Claim, Probe
from ._sample import Sample
from ._subject import Raised, Undecided

Statement = Callable[[Probe], Iterator[Claim]]


@dataclass(frozen=True)
class Law:
    statement: Statement
    #: The name in `AXIOMS` that it belongs to.
    axiom: str
    #: The methods that it is about. A law of many methods has none here, and names them in its claims.
    methods: tuple[str, ...]
    #: It holds at singular points too. There the others ask only for finite results.
    singular: bool = False
    #: It holds for parallel transport, and not for every vector transport.
    parallel: bool = False
    #: The most cases that it takes, if it cannot run on a batch.
    most: int | None = None

    @property
    def name(self) -> str:
        return self.statement.__name__


class Laws(list[Law]):
    """A list that is also the decorator which adds to it."""

    def __call__(
        self,
        axiom: str,
        methods: str = "",
        *,
        singular: bool = False,
        parallel: bool = False,
        most: int | None = None,
    ) -> Callable[[Statement], Statement]:
        def add(statement: Statement) -> Statement:
            self.append(Law(statement, axiom, tuple(methods.split()), singular, parallel, most))
            return statement

        return add


class Breach(NamedTuple):
    """The worst case of a claim that failed."""

    text: str
    #: Rounding does not explain it. Otherwise the formula is right, and loses digits.
    wrong: bool
    case: int
    miss: float
    allowed: float


#: How many copies of a case measure its conditioning, and how many the noise of the implementation.
_COPIES = 6


def judge(law: Law, sample: Sample) -> list[Breach]:
    """The claims of the law that the sample breaks, the gravest first.

    Raises:
        CannotRun: The manifold lacks what the law needs, or no case can decide it.
    """
    chosen = torch.arange(len(sample.cases))[: law.most]
    probe = Probe(sample, chosen)
    try:
        claims = list(law.statement(probe))
    except Raised as error:
        return [Breach(str(error), True, 0, math.nan, 0)]
    eps = probe.eps
    singular = probe.sample.condition[chosen].flatten().isinf() & (not law.singular)
    usable = probe.magnification.flatten().isfinite()

    # Most cases agree to rounding, and need no estimate of their conditioning.
    suspects, decided = [], []
    for claim in claims:
        miss = claim.residual.norm(dim=1)
        allowed = 0 if claim.exact else sample.ulps[chosen].flatten() * eps * claim.size + claim.slack
        holds = torch.where(singular, miss.isfinite(), miss <= allowed)
        suspects.append(claim.applies & usable & ~holds)
        decided.append(claim.applies & usable & holds & ~singular)
    doubtful = torch.stack(suspects).any(0) if claims else torch.zeros_like(usable)

    breaches = []
    if doubtful.any():
        rows = chosen[doubtful]
        # Copies that move far more than rounding show the problem's conditioning. The others show the noise.
        probe = probe.perturbed(doubtful, (eps**0.5,) * _COPIES + (4 * eps,) * _COPIES)
        copies: dict[tuple[str, int], Claim] = {}
        if any(rows.any() and not claim.exact for claim, rows in zip(claims, suspects, strict=True)):
            with suppress(Raised):
                copies = _keyed(law.statement(probe))
        for i, (key, claim) in enumerate(_keyed(claims).items()):
            claim = Claim._make([claim.text, *(part[doubtful] for part in claim[1:5]), claim.exact])
            moved = copies[key].residual[len(rows) :] if key in copies else None
            weighed = _weigh(claim, moved, probe, law)
            failed = suspects[i][doubtful] & ~(weighed.miss <= weighed.allowed) & weighed.allowed.isfinite()
            decided[i][doubtful] |= suspects[i][doubtful] & (weighed.allowed < 0.1 * claim.size)
            if failed.any():
                breaches.append(_worst(claim.text, weighed, failed, rows, int(decided[i].sum())))
    if not breaches and not any(cases.any() for cases in decided):
        applied = any(claim.applies.any() for claim in claims)
        reason = (
            "no example is conditioned well enough to tell"
            if applied
            else "no example could put it to the test"
        )
        raise Undecided(reason, expected=not applied and all(claim.exact for claim in claims))
    return sorted(breaches, key=lambda breach: not breach.wrong)


def _keyed(claims: Iterable[Claim]) -> dict[tuple[str, int], Claim]:
    """By text and repeat, which pairs the claims of two runs even if one run leaves some out."""
    repeats: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
    return {(claim.text, next(repeats[claim.text])): claim for claim in claims}


class _Weighed(NamedTuple):
    miss: Tensor
    allowed: Tensor
    #: The miss is as large as the result's own noise and leaves a digit right, so it is rounding.
    noisy: Tensor
    #: More than half of the digits are gone.
    gross: Tensor


def _weigh(claim: Claim, copies: Tensor | None, probe: Probe, law: Law) -> _Weighed:
    miss, eps, rows = claim.residual.norm(dim=1), probe.eps, probe.rows[: probe.count]
    if claim.exact:
        return _Weighed(miss, torch.zeros_like(miss), miss < 0, miss > 0)
    copies = claim.residual.repeat(2 * _COPIES, 1) if copies is None else copies
    far, close = copies.reshape(2, _COPIES, *claim.residual.shape)
    response, noise = _spread(far), _spread(torch.cat([close, claim.residual[None]]))
    magnification = probe.magnification[: probe.count].flatten()
    condition = probe.sample.condition[rows].flatten().nan_to_num(posinf=1)
    # A formula goes through the coordinates of more than one point, and each of them magnifies rounding.
    leniency = magnification if law.singular else magnification.maximum(condition)

    # A response of the size of the result is not linear, so only the smaller perturbation tells the slope.
    slope = torch.where(response < 0.05 * claim.size, response / eps**0.5, _spread(close) / (4 * eps))
    slope = slope.where(slope.isfinite(), torch.where(leniency < 10, leniency * claim.size, math.inf))
    allowed = probe.sample.ulps[rows].flatten() * eps * leniency * slope.maximum(claim.size) + claim.slack
    # No tolerance covers a NaN, unless the rounding of the inputs can wipe out the result.
    allowed = allowed.where(miss.isfinite() | (magnification < 10) | (allowed < 0.1 * claim.size), math.inf)
    noisy = (miss <= 16 * noise) & (miss < 0.1 * claim.size)
    return _Weighed(miss, allowed, noisy, ~(miss <= 4 * eps**0.5 * claim.size * magnification))


def _spread(copies: Tensor) -> Tensor:
    """How far the finite copies of each row lie from their mean. It is NaN if there are too few."""
    finite = copies.isfinite().all(-1, keepdim=True)
    mean = copies.where(finite, 0).sum(0) / finite.sum(0)
    spread = (copies - mean).where(finite, 0).norm(dim=-1).amax(0)
    return spread.where(finite.sum(0)[:, 0] >= 3, math.nan)


def _worst(text: str, weighed: _Weighed, failed: Tensor, rows: Tensor, decided: int) -> Breach:
    steady = failed & ~weighed.noisy
    # Cancellation can be steady too, as in acosh(1 + 1e-20), but it is small and strikes special inputs only.
    wrong = steady if 4 * int(steady.sum()) > max(decided, 12) else steady & weighed.gross
    excess = (weighed.miss / weighed.allowed).nan_to_num(math.inf, math.inf)
    worst = excess.masked_fill(~(wrong if wrong.any() else failed), -1).argmax()
    return Breach(
        text, bool(wrong.any()), int(rows[worst]), float(weighed.miss[worst]), float(weighed.allowed[worst])
    )
