"""Laws, tried on the cases of one manifold."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import hypothesis
import numpy as np
import torch
from hypothesis.strategies import SearchStrategy

from ._case import Case, Condition
from ._findings import Finding
from ._law import Breach, Law, judge
from ._laws import is_projection
from ._probe import Probe
from ._sample import Sample
from ._shrink import shrink
from ._subject import CannotRun, Subject

#: A user's own axiom, which raises `AssertionError`.
Check = Callable[[Case], None]


@contextmanager
def quietly() -> Iterator[None]:
    """The cases provoke overflow on purpose, and the verdicts report what comes of it."""
    with torch.no_grad(), np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def draw(strategy: SearchStrategy[Case], count: int, seed: int | None) -> list[Case]:
    """Independent cases. Left to itself, Hypothesis spends half of them on variants of one another."""
    drawn: list[Case] = []

    @hypothesis.settings(database=None, deadline=None)
    @hypothesis.given(strategy)
    def keep(case: Case) -> None:
        drawn.append(case)

    rng, feed = np.random.default_rng(seed), keep.hypothesis.fuzz_one_input  # type: ignore[attr-defined]
    for _ in range(20 * count):
        feed(rng.bytes(2**16))
        if len(drawn) == count:
            return drawn
    raise ValueError(
        f"the strategy for points gave only {len(drawn)} of {count} examples: it filters too much"
    )


@dataclass
class Trial:
    subject: Subject
    cases: Sequence[Case]
    #: "parallel", "vector", or None to let the manifold state its own.
    transport: str | None = "parallel"
    shrinks: bool = False
    condition: Condition | None = None
    #: The caller did not choose the points, so a shrunk example may have others.
    any_point: bool = False

    @cached_property
    def _samples(self) -> list[Sample]:
        """One batch for each shape and dtype that the strategy drew."""
        groups: dict[Any, list[Case]] = {}
        for case in self.cases:
            groups.setdefault((case.x.shape, case.x.dtype), []).append(case)
        return [Sample(self._subject(cases[0]), cases) for cases in groups.values()]

    def _subject(self, case: Case) -> Subject:
        return Subject.of(self.subject, case.x.shape)

    @cached_property
    def _excuse(self) -> str:
        """Why transport need not be parallel, if it need not."""
        if self.transport == "vector":
            return "only a vector transport was asked for"
        sample = self._samples[0]
        with suppress(CannotRun):
            if self.transport is None and is_projection(Probe(sample, torch.arange(len(sample.cases)))):
                return "transp is a projection, and geoopt promises only a vector transport"
        return ""

    def run(self, law: Law) -> Finding:
        """Raises `CannotRun` where there is no verdict."""
        methods = tuple(map(self.subject.translate, law.methods))
        found, obstacles = [], []
        for sample in self._samples:
            sample.subject.exception = ""
            try:
                found += [(breach, sample.cases[breach.case]) for breach in judge(law, sample)]
            except CannotRun as obstacle:
                obstacles.append(obstacle)
        if len(obstacles) == len(self._samples):
            raise obstacles[0]
        if not found:
            return Finding(law.name, methods, "passed")
        if law.parallel and self._excuse:
            return Finding(law.name, methods, "by design", self._excuse)
        found.sort(key=lambda pair: not pair[0].wrong)
        exception = max(sample.subject.exception for sample in self._samples)
        worst, case = self._shrunk(law, *found[0]) if self.shrinks else found[0]
        # Shrinking may change the miss, so the first of each claim is the one that counts.
        details: dict[str, str] = {}
        for breach in (worst, *(breach for breach, _ in found)):
            details.setdefault(breach.text, self._describe(breach, exception))
        status: Any = "failed" if worst.wrong else "loses digits"
        return Finding(
            law.name, methods, status, "; ".join(details.values()), worst.miss, worst.allowed, case
        )

    def _describe(self, breach: Breach, exception: str) -> str:
        text = self.subject.translate(breach.text)
        if breach.allowed == 0:
            return text if " raised " in text else f"{text}: it does not hold"
        if not math.isfinite(breach.miss):
            return f"{text}: {self.subject.translate(exception) or 'the result is not finite'}"
        kind = "" if breach.wrong else ", by rounding"
        return f"{text}: off by {breach.miss:.3g}{kind}, where {breach.allowed:.3g} is allowed"

    def _shrunk(self, law: Law, worst: Breach, case: Case) -> tuple[Breach, Case]:
        subject = self._subject(case)

        def fails(candidate: Case) -> bool:
            nonlocal worst
            with suppress(CannotRun):
                for breach in judge(law, Sample(subject, [candidate])):
                    # One case cannot show that a small miss is systematic, so the first verdict stands.
                    if breach.text == worst.text and (
                        breach.wrong or not worst.wrong or breach.miss >= worst.miss / 2
                    ):
                        worst = breach._replace(wrong=worst.wrong)
                        return True
            return False

        case = shrink(subject, case, fails, self.condition, self.any_point)
        return worst, case

    def run_own(self, check: Check) -> tuple[AssertionError, Case] | None:
        """The first failure of a user's axiom."""

        def error(case: Case) -> AssertionError | None:
            try:
                check(case)
            except AssertionError as failure:
                return failure
            return None

        for case in self.cases:
            if failure := error(case):
                if self.shrinks:
                    case = shrink(
                        self._subject(case), case, lambda c: bool(error(c)), self.condition, self.any_point
                    )
                return error(case) or failure, case
        return None
