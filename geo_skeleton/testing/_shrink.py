"""Make a failing case as plain as its fault allows."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import torch
from torch import Tensor

from ._case import Case, Condition, measured
from ._strategies import origin
from ._subject import Subject
from ._survey import is_workable

Change = Callable[[Case], Case]


def shrink(
    subject: Subject, case: Case, fails: Callable[[Case], bool], condition: Condition | None, any_point: bool
) -> Case:
    """Give each part of the case the plainest value with which it still `fails`.

    Hypothesis cannot do it, since the laws run on all of its examples at once. Without `any_point`, the
    caller has chosen the points, and no others are tried.
    """
    for choices in _changes(subject, case, any_point):
        for change in choices:
            plainer = measured(subject, change(case), condition)
            if repr(plainer) == repr(case):
                break
            if is_workable(subject, torch.stack([plainer.x, plainer.y, plainer.z])).all() and fails(plainer):
                case = plainer
                break
    return case


def _changes(subject: Subject, first: Case, any_point: bool) -> Iterator[list[Change]]:
    """For each part, the values to try, plainest first."""

    def to(name: str, value: Callable[[Case], object]) -> Change:
        return lambda case: replace(case, **{name: value(case)})  # type: ignore[arg-type]

    def double(case: Case) -> Tensor:
        return subject.project(2 * case.x)

    def rounded(name: str, digits: int) -> Callable[[Case], Tensor]:
        def value(case: Case) -> Tensor:
            point = getattr(case, name)
            return point if point.is_complex() else subject.project(point.round(decimals=digits) + 0.0)

        return value

    def move(value: Callable[[Case], Tensor]) -> Change:
        """Move `x`, and with it whatever is tied to it."""

        def change(case: Case) -> Case:
            moved = replace(case, x=value(case))
            for name in "yz":
                for tie in (lambda case: case.x, double):
                    if torch.equal(getattr(case, name), tie(case)):
                        moved = to(name, tie)(moved)
                        break
            return replace(
                moved, u=subject.call("proju", moved.x, case.u), v=subject.call("proju", moved.x, case.v)
            )

        return change

    yield [to("t", lambda case: 0.5)]
    yield [to("seed", lambda case: 0)]
    if first.rotation is not None:
        yield [to("rotation", lambda case: torch.eye(case.x.shape[-1]).to(case.x))]
    for name in "uv":
        yield [to(name, lambda case: torch.zeros_like(case.x))]
    anywhere = any_point and subject.has("projx", first.x)
    for name in "zy":
        others = [double, *(rounded(name, digits) for digits in range(3))] if anywhere else []
        yield [to(name, value) for value in (lambda case: case.x, *others)]
    if anywhere:
        yield [
            move(lambda case: origin(subject, case.x)),
            *(move(rounded("x", digits)) for digits in range(3)),
        ]
