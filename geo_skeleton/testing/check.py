"""Run the axioms on a manifold in one call."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import hypothesis
import torch
from geoopt import Manifold

from .axioms import AXIOMS, Axiom
from .case import Case, cases


def check_manifold(
    manifold: Manifold,
    shape: Sequence[int] | None = None,
    *,
    axioms: Iterable[str | Axiom] = tuple(AXIOMS),
    settings: hypothesis.settings | None = None,
    **options: Any,
) -> None:
    """Raise `AxiomError`, with a shrunk example in its notes, if `manifold` breaks an axiom.

    Axioms that need a method which raises `NotImplementedError` are left out, with a warning that names them.

    Args:
        manifold: Any geoopt manifold.
        shape: The shape of one point. Our manifolds know it.
        axioms: Names in `AXIOMS`, or functions of a `Case`.
        settings: Hypothesis settings. The default is the loaded profile.
        options: ``dtype``, ``points``, ``ulps`` and ``condition``, as in `cases`.
    """
    chosen = list(axioms)
    unknown = [axiom for axiom in chosen if isinstance(axiom, str) and axiom not in AXIOMS]
    if unknown or not chosen:
        raise ValueError(f"choose axioms among {', '.join(AXIOMS)}; got {unknown or 'none'}")
    checks = [AXIOMS[axiom] if isinstance(axiom, str) else axiom for axiom in chosen]
    left_out = set()

    given = hypothesis.settings(settings)

    @hypothesis.settings(
        given,
        # The first call of a kernel compiles it, which Hypothesis would take for a slow test.
        deadline=None,
        suppress_health_check=[*given.suppress_health_check, hypothesis.HealthCheck.too_slow],
        phases=[phase for phase in given.phases if phase != hypothesis.Phase.explain],
        report_multiple_bugs=False,
    )
    @hypothesis.given(cases(manifold, shape, **options))
    def obeys_the_axioms(case: Case) -> None:
        for check in checks:
            try:
                check(case)
            except NotImplementedError:
                left_out.add(getattr(check, "__name__", repr(check)))
            except AssertionError:
                checks[:] = [check]  # Shrink on this axiom alone, and do not slide to another.
                raise

    with torch.no_grad():
        obeys_the_axioms()
    if left_out:
        names = ", ".join(sorted(left_out))
        warnings.warn(
            f"{type(manifold).__name__} lacks methods, so these were not checked: {names}", stacklevel=2
        )
