"""Check a manifold, or audit it."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import hypothesis

from ..errors import check_choice
from ._case import Case, cases
from ._findings import Audit, AxiomError, Finding
from ._law import Law
from ._laws import LAWS
from ._subject import CannotRun, Subject, Undecided
from ._trial import Check, Trial, draw, quietly

_FATAL = {"any": ("failed", "loses digits"), "formula": ("failed",), "digits": ("loses digits",)}


class Axiom:
    """The laws of one subject, as a function of a `Case` that raises `AxiomError`."""

    def __init__(self, name: str) -> None:
        self.__name__ = name
        self.laws = [law for law in LAWS.values() if law.axiom == name]

    def __call__(self, case: Case) -> None:
        _enforce(Trial(Subject(case.manifold, case.x.shape), [case]), self.laws, "any", alone=True)

    def __repr__(self) -> str:
        return f"AXIOMS[{self.__name__!r}]"


AXIOMS = {law.axiom: Axiom(law.axiom) for law in LAWS.values()}


def check_manifold(
    manifold: Any,
    shape: Sequence[int] | None = None,
    *,
    axioms: Iterable[str | Check] = tuple(AXIOMS),
    settings: hypothesis.settings | None = None,
    seed: int | None = None,
    transport: str = "parallel",
    fail_on: str = "any",
    **options: Any,
) -> None:
    """Raise `AxiomError` at the first law that `manifold` breaks, with a shrunk example in its notes.

    A warning names the laws that could not run, because one of geoopt's methods raises
    `NotImplementedError` or because no example could decide them.

    Args:
        manifold: A geoopt manifold, or a geomstats space with its metric.
        shape: The shape of one point. Our manifolds, products and geomstats' spaces know it.
        axioms: Names in `AXIOMS`, names of single laws, or functions of a `Case`.
        settings: Hypothesis settings, of which `max_examples`, `derandomize` and the shrink phase count. The
            default is the loaded profile.
        seed: Fixes the examples. The default is fresh ones, unless the settings derandomize.
        transport: ``"parallel"``, or ``"vector"`` if `transp` need only be linear, tangent, and the identity
            at x = y.
        fail_on: ``"formula"`` for a wrong formula, ``"digits"`` for a right one that loses more digits than
            its conditioning explains, or ``"any"`` for both.
        options: ``dtype``, ``points``, ``ulps`` and ``condition``, as in `cases`.
    """
    check_choice("transport", transport, ("parallel", "vector"))
    check_choice("fail_on", fail_on, _FATAL)
    chosen = _chosen(axioms)
    _enforce(_trial(manifold, shape, settings, seed, transport, options), chosen, fail_on)


def audit(
    manifold: Any,
    shape: Sequence[int] | None = None,
    *,
    axioms: Iterable[str | Check] = tuple(AXIOMS),
    settings: hypothesis.settings | None = None,
    seed: int | None = 0,
    transport: str | None = None,
    **options: Any,
) -> Audit:
    """Run every law on `manifold`, whatever fails.

    Args:
        manifold: A geoopt manifold, or a geomstats space with its metric.
        shape: The shape of one point. Our manifolds, products and geomstats' spaces know it.
        axioms: Names in `AXIOMS`, names of single laws, or functions of a `Case`.
        settings: Hypothesis settings, as in `check_manifold`.
        seed: Fixes the examples; None draws fresh ones.
        transport: ``"parallel"`` or ``"vector"``, as in `check_manifold`. By default a geoopt manifold whose
            `transp` is a projection is held to a vector transport, and any other to parallel transport.
        options: ``dtype``, ``points``, ``ulps`` and ``condition``, as in `cases`.

    Returns:
        A `Finding` for each law. It prints as a table, with a shrunk example of each failure.
    """
    check_choice("transport", transport, ("parallel", "vector", None))
    chosen = _chosen(axioms)
    trial = _trial(manifold, shape, settings, seed, transport, options)
    findings = []
    for law in chosen:
        try:
            findings.append(_run(trial, law)[0])
        except NotImplementedError as obstacle:
            methods = tuple(map(trial.subject.translate, law.methods)) if isinstance(law, Law) else ()
            reason = trial.subject.translate(str(obstacle)) or "a method is not implemented"
            findings.append(Finding(_name(law), methods, "not run", reason))
    return Audit(f"{trial.subject}, {len(trial.cases)} examples", tuple(findings))


def _chosen(axioms: Iterable[str | Check]) -> list[Law | Check]:
    """Our laws in their own order, on which the blame depends, and then the user's."""
    axioms = [axioms] if isinstance(axioms, str) else axioms
    given = [axiom.__name__ if isinstance(axiom, Axiom) else axiom for axiom in axioms]
    names = [axiom for axiom in given if isinstance(axiom, str)]
    unknown = [name for name in names if name not in AXIOMS and name not in LAWS]
    if unknown or not given:
        raise ValueError(f"choose axioms among {', '.join(AXIOMS)}, or their laws; got {unknown or 'none'}")
    ours = [law for law in LAWS.values() if law.axiom in names or law.name in names]
    return [*ours, *(axiom for axiom in given if not isinstance(axiom, str))]


def _trial(
    manifold: Any,
    shape: Sequence[int] | None,
    settings: hypothesis.settings | None,
    seed: int | None,
    transport: str | None,
    options: dict[str, Any],
) -> Trial:
    settings, subject = hypothesis.settings(settings), Subject(manifold, shape)
    seed = 0 if seed is None and settings.derandomize else seed
    with quietly():
        drawn = draw(cases(subject, **options), settings.max_examples, seed)
    shrinks = hypothesis.Phase.shrink in settings.phases
    return Trial(subject, drawn, transport, shrinks, options.get("condition"), options.get("points") is None)


def _name(law: Law | Check) -> str:
    return law.name if isinstance(law, Law) else getattr(law, "__name__", repr(law))


def _run(trial: Trial, law: Law | Check) -> tuple[Finding, AssertionError | None]:
    """The verdict, and the exception itself if the law is the user's."""
    if isinstance(law, Law):
        with quietly():
            return trial.run(law), None
    if failure := trial.run_own(law):
        return Finding(_name(law), (), "failed", str(failure[0]), example=failure[1]), failure[0]
    return Finding(_name(law), (), "passed"), None


def _enforce(trial: Trial, laws: Iterable[Law | Check], fail_on: str, alone: bool = False) -> None:
    """With `alone`, the trial is one case among others, and need not decide a law."""
    left_out = []
    for law in laws:
        name = f"{law.name} of {law.axiom}" if isinstance(law, Law) else _name(law)
        try:
            finding, error = _run(trial, law)
        except NotImplementedError as obstacle:
            known = obstacle if isinstance(obstacle, CannotRun) else CannotRun("a method is missing", False)
            if not known.expected and not (alone and isinstance(known, Undecided)):
                left_out.append(f"{name} ({trial.subject.translate(str(known))})")
            continue
        if error is None and finding.status in _FATAL[fail_on]:
            about = f", about {', '.join(finding.methods)}" if finding.methods else ""
            error = AxiomError(f"{finding.detail} [{name}{about}]")
        if error is not None:
            call = repr(AXIOMS[law.axiom]) if isinstance(law, Law) else name
            error.add_note(f"Falsifying example: {call}(\n{finding.example!r},\n)")
            for hint in _hints(trial, law, finding):
                error.add_note(hint)
            raise error
    if left_out:
        warnings.warn(f"On {trial.subject} these were not checked: {', '.join(left_out)}", stacklevel=3)


def _hints(trial: Trial, law: Law | Check, finding: Finding) -> Iterable[str]:
    if finding.status == "loses digits":
        yield 'This is rounding, beyond what the conditioning explains. fail_on="formula" lets it pass.'
    if isinstance(law, Law) and law.parallel:
        yield 'If transport is not meant to be parallel, pass transport="vector".'
    own, used = getattr(trial.subject.methods, "dtype", None), trial.cases[0].x.dtype
    if own not in (None, used):
        yield f"The manifold's parameters are {own}, and the points are {used}."
