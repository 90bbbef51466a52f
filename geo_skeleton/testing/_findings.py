"""What an audit finds."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from .._tables import TextTable
from ._case import Case

Status = Literal["passed", "failed", "loses digits", "by design", "not run"]


class AxiomError(AssertionError):
    """A manifold breaks a law of Riemannian geometry."""


@dataclass(frozen=True)
class Finding:
    """The verdict on one law.

    Attributes:
        law: Its name, which `axioms=` takes.
        methods: The methods that it is about.
        status: ``"passed"``; ``"failed"``, for a wrong formula; ``"loses digits"``, for more rounding than
            the conditioning explains; ``"by design"``, for a transport that is not meant to be parallel; or
            ``"not run"``.
        detail: What failed and by how much, or why the law did not run.
        miss: The size of the miss, and NaN where there is none or the result was NaN.
        allowed: The miss that the conditioning would have explained.
        example: A shrunk `Case` on which the law fails.
    """

    law: str
    methods: tuple[str, ...]
    status: Status
    detail: str = ""
    miss: float = math.nan
    allowed: float = math.nan
    example: Case | None = None


@dataclass(frozen=True, repr=False)
class Audit:
    """The findings on a manifold. Iterate over it, index it by the name of a law, or print it."""

    title: str
    findings: tuple[Finding, ...]

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __getitem__(self, law: str) -> Finding:
        return {finding.law: finding for finding in self}[law]

    @property
    def failures(self) -> list[Finding]:
        """The laws that failed or lose digits."""
        return [finding for finding in self if finding.status in ("failed", "loses digits")]

    def table(self) -> str:
        """A row for each law, as Markdown, without the examples."""
        counts = ", ".join(f"{n} {status}" for status, n in Counter(f.status for f in self).items())
        rows = [(f.law, ", ".join(f.methods), f.status, f.detail) for f in self]
        return str(TextTable(f"{self.title}: {counts}", ("Law", "Methods", "Verdict", "Detail"), rows))

    def __repr__(self) -> str:
        examples = (f"{finding.law} fails on\n{finding.example!r}" for finding in self.failures)
        return "\n\n".join([self.table(), *examples])
