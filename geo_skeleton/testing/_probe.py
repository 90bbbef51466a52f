"""What a law works with: a batch of cases, the manifold's methods, and the means to state a claim."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ._limits import extrapolate
from ._sample import Sample
from ._subject import SIGNATURES, CannotRun
from ._survey import survey


class Claim(NamedTuple):
    """A statement, and how far each row of a probe is from obeying it."""

    text: str
    #: `(rows, n)`: zero where the statement holds.
    residual: Tensor
    #: `(rows,)`: the size of what is compared, and at least 1.
    size: Tensor
    #: `(rows,)`: the rows that the statement speaks of.
    applies: Tensor
    #: `(rows,)`: the error of the limits that were taken.
    slack: Tensor
    #: It is true or false, and has no digits to lose.
    exact: bool = False


def _row(name: str, doc: str, place: int | None = None) -> Any:
    def get(self: "Probe") -> Tensor:
        value = getattr(self.sample, name)[self.rows]
        if name in "xyz":
            self._note(self.sample.magnification(name)[self.rows], trusted=name == "x")
        return value if place is None else value[:, place]

    return property(get, doc=doc)


class Probe:
    """The manifold, with the rounding of every argument and result exaggerated.

    The rows are the chosen cases, then a copy of them for each of `deltas`. In a copy, whatever enters or
    leaves a method is moved at random by that share of its size. The spread of a claim over the copies is
    therefore its conditioning, and no law has to state a tolerance.

    Each name of `SIGNATURES` is a method. Leading axes broadcast, and scalars keep the axes of a point.
    """

    x = _row("x", "A point.")
    y = _row("y", "Another: anywhere, near `x`, or on its cut locus.")
    z = _row("z", "A third.")
    u = _row("u", "A tangent vector at `x`: of unit length, short, tiny or zero.")
    v = _row("v", "Another.")
    t = _row("t", "A fraction between 0 and ¾.")
    rotation_matrix = _row("rotation", "A rotation of the landmarks' ambient space.")
    a = _row("directions", "A generic unit tangent vector at `x`.", 0)
    b = _row("directions", "One normal to `a`, or zero in one dimension.", 1)
    c = _row("directions", "A third generic one.", 2)
    g = _row("arrays", "A generic array of unit norm.", 3)
    h = _row("arrays", "Another.", 2)
    reach = _row("reach", "The length over which the geometry at `x` changes; NaN at a singular point.")
    short = _row("short", "A step along `a`, well within `reach`.")
    long = _row("long", "A step along `a` of up to ten times `reach`, which may pass the cut locus.")
    way = _row("way", "A velocity from `x` towards `y` that stays short of the cut locus.")

    def __init__(self, sample: Sample, chosen: Tensor, deltas: tuple[float, ...] = ()) -> None:
        self.sample, self.subject, self.count = sample, sample.subject, len(chosen)
        self.rows = chosen.repeat(1 + len(deltas))
        self.ndim, self.eps = self.subject.rank, torch.finfo(sample.x.dtype).eps
        self.dot, self.length, self.size = self.subject.dot, self.subject.length, self.subject.size
        self.delta = sample.t.new_tensor((0, *deltas)).repeat_interleave(self.count).view_as(self.t)
        #: The greatest magnification among the points that the law has used.
        self.magnification = torch.ones_like(self.delta)
        self._generator = torch.Generator().manual_seed(0)
        self._branches: dict[str, bool] = {}

    def perturbed(self, cases: Tensor, deltas: tuple[float, ...]) -> "Probe":
        """Some of the cases again, with copies."""
        probe = Probe(self.sample, self.rows[cases], deltas)
        probe._branches = self._branches
        return probe

    def branch(self, name: str, condition: Tensor | bool) -> bool:
        """A choice that depends on the cases. When some of them are run again, it stays as it was made."""
        return self._branches.setdefault(name, bool(condition))

    @property
    def has_plane(self) -> bool:
        """Whether there are two independent tangent vectors."""
        return bool(self.sample.directions[:, 1].any())

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in SIGNATURES:
            raise AttributeError(name)
        return partial(self.call, name)

    def call(self, name: str, *arguments: Tensor) -> Any:
        kinds, outputs = SIGNATURES[name]
        results = self.subject.call(name, *map(self.rounded, arguments, kinds))
        return (
            tuple(map(self.rounded, results, outputs)) if len(outputs) > 1 else self.rounded(results, outputs)
        )

    def rounded(self, a: Tensor, kind: str = "v") -> Tensor:
        if len(self.rows) == self.count or kind in "to":
            return a
        if kind == "P":
            return self.rounded(a.movedim(1, 0), "p").movedim(0, 1)
        noise = self.delta * torch.randn(a.shape, dtype=a.dtype, generator=self._generator)
        if kind == "s":
            return a * (1 + noise)
        noise = noise * self.size(a.detach()) / math.sqrt(math.prod(self.subject.shape))
        return self.subject.displace(a, noise) if kind == "p" else a + noise

    def unperturbed(self, a: Tensor) -> Tensor:
        """The cases' own rows in place of their copies, so that all take the same branch."""
        return torch.cat([a[: self.count]] * (len(self.rows) // self.count))

    def has(self, name: str) -> bool:
        return self.subject.has(name, self.sample.x)

    def first(self, *names: str) -> str:
        """The first of these methods that the manifold has."""
        for name in names:
            if self.has(name):
                return name
        raise self.subject.lacks(names[0])

    def only(self, condition: object, reason: str) -> None:
        if not condition:
            raise CannotRun(reason)

    def visit(self, point: Tensor) -> Tensor:
        """Allow for the conditioning of a point that the law has reached. Returns the reach there."""
        found = survey(self.subject, point[: self.count].detach())
        # A point that is not finite is a fault, and no excuse.
        self._note(self.unperturbed(found.magnification), ~self.unperturbed(self.length(point).isfinite()))
        return self.unperturbed(found.reach)

    def _note(self, magnification: Tensor, trusted: Tensor | bool) -> None:
        """A point without a metric lies on the boundary, unless it is `trusted` to have one."""
        unknown = torch.where(torch.as_tensor(trusted), 1.0, math.inf).to(magnification)
        self.magnification = self.magnification.maximum(magnification.where(~magnification.isnan(), unknown))

    @cached_property
    def end(self) -> Tensor:
        """Where `way` leads."""
        end = self.call(self.first("expmap", "retr"), self.x, self.way)
        self.visit(end)
        return end

    def inner(self, x: Tensor, u: Tensor, v: Tensor | None = None, *, keepdim: bool = True) -> Tensor:
        return self.call("inner", x, u, u if v is None else v)

    def speed(self, x: Tensor, u: Tensor) -> Tensor:
        """The length of `u`, from `inner` alone."""
        return self.inner(x, u).abs().sqrt()

    def tangent_part(self, x: Tensor, u: Tensor) -> Tensor:
        """`proju`, for a law that would blame another method if `proju` changed tangent vectors."""
        if not self.sample.projects:
            raise CannotRun("proju is no projection, so it cannot tell what is tangent", expected=False)
        return self.proju(x, u)

    def is_shortest(self, step: Tensor) -> Tensor | bool:
        """Whether the geodesic from `x` is still a shortest path somewhat beyond the end of `step`."""
        if not self.has("dist") or not self.has("expmap"):
            return True
        x, step = self.x, 1.25 * step
        return self.unperturbed(~(self.dist(x, self.expmap(x, step)) < 0.999 * self.speed(x, step)))

    def inputs(self, name: str, end: Tensor) -> list[Tensor] | None:
        """The points and vectors for a method, away from any tie, or None if it cannot be called on them."""
        kinds = SIGNATURES[name][0]
        if "P" in kinds or not self.has(name) or (name == "sectional_curvature" and not self.has_plane):
            return None
        return [self.x, end][: kinds.count("p")] + [self.short, self.b, self.c][: kinds.count("v")]

    def limit(self, quotient: Callable[[Tensor], Tensor], step: Tensor, order: int = 1) -> Tensor:
        """The limit at 0 of an even function of h, which divides by h to the power `order`.

        The result has a leading axis of three estimates, the best first, whose spread `near` takes for the
        error. It is NaN where they do not settle.
        """
        return extrapolate(quotient, step, order, self.length, self.unperturbed)

    def derivative(self, curve: Callable[[Tensor], Tensor], step: Tensor) -> Tensor:
        def slope(h: Tensor) -> Tensor:
            ahead, behind = curve(torch.stack([h, -h]))
            return (ahead - behind) / (2 * h)

        return self.limit(slope, step)

    def velocity(self, curve: Callable[[Tensor], Tensor], step: Tensor) -> Tensor:
        """The derivative of a curve of points, as a vector of the manifold."""
        return self.subject.pace * self.derivative(curve, step)

    def equal(
        self, text: str, got: Tensor, expected: Tensor | float = 0.0, when: Tensor | bool = True
    ) -> Claim:
        """Claim that two tensors are equal, in the rows of `when`. The rows are their first axis."""
        sides = torch.broadcast_tensors(got, torch.as_tensor(expected, dtype=got.dtype))
        got, wanted = (side.detach().reshape(len(side), -1) for side in sides)
        size = torch.maximum(got.norm(dim=1), wanted.norm(dim=1)).nan_to_num(1, 1).clamp_min(1)
        applies = torch.as_tensor(when).flatten().expand(len(got))
        return Claim(text, got - wanted, size, applies, torch.zeros_like(size))

    def at_most(self, text: str, got: Tensor, bound: Tensor, when: Tensor | bool = True) -> Claim:
        claim = self.equal(text, got, bound, when)
        # Where the bound is met with room to spare, the copies must still show how the gap varies.
        return claim._replace(residual=claim.residual - self.unperturbed(claim.residual).clamp_max(0))

    def near(
        self, text: str, got: Tensor, expected: Tensor | float = 0.0, when: Tensor | bool = True
    ) -> Claim:
        """As `equal`, where either side comes from `limit`."""
        sides = [got, torch.as_tensor(expected, dtype=got.dtype)]
        for side in sides:
            if side.ndim == self.ndim + 2:
                when = when & self.length(side).isfinite().all(0)
        got, wanted = torch.broadcast_tensors(*sides)
        residuals = (got - wanted).detach()
        slack = 4 * self.length(residuals[1:] - residuals[0]).amax(0).flatten()
        return self.equal(text, got[0], wanted[0], when)._replace(slack=slack.nan_to_num(0))

    def same(self, text: str, got: Tensor, expected: Tensor, when: Tensor | bool = True) -> Claim:
        """Claim that two points are one. In a quotient their coordinates differ, and `dist` decides."""
        claim = self.equal(text, got, expected, when)
        if not self.has("dist"):
            return claim
        distance = self.dist(got, expected).reshape(-1, 1)
        nearer = self.unperturbed(distance.abs() < claim.residual.norm(dim=1, keepdim=True))
        spread = distance / math.sqrt(claim.residual.shape[1])
        return claim._replace(residual=torch.where(nearer, spread, claim.residual))

    def tangent(self, text: str, x: Tensor, u: Tensor, when: Tensor | bool = True) -> Claim:
        return self.equal(text, self.tangent_part(x, u), u, when)

    def on_manifold(self, text: str, x: Tensor, when: Tensor | bool = True) -> Claim:
        return self.equal(text, self.projx(x), x, when)

    def true(self, text: str, holds: Tensor | bool, when: Tensor | bool = True) -> Claim:
        failures = (~torch.as_tensor(holds)).flatten().expand(len(self.rows)).to(self.delta)
        return self.equal(text, failures, 0.0, when)._replace(exact=True)
