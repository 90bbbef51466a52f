"""Cases as one batch, and what the laws derive from them."""

import math
from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from ._case import Case
from ._subject import Subject
from ._survey import gaussian, survey


class Sample:
    """Each attribute has one row for each case, and is computed once for all the laws."""

    def __init__(self, subject: Subject, cases: Sequence[Case]) -> None:
        self.subject, self.cases = subject, cases
        self.x, self.y, self.z, self.u, self.v = (
            torch.stack([getattr(case, name).detach().as_subclass(Tensor) for case in cases])
            for name in "xyzuv"
        )
        self.t, self.condition, self.ulps = (
            self.x.real.new_tensor([getattr(case, name) for case in cases]).reshape(-1, *(1,) * subject.rank)
            for name in ("t", "condition", "ulps")
        )
        self._magnifications: dict[str, Tensor] = {}

    def magnification(self, name: str) -> Tensor:
        if name not in self._magnifications:
            self._magnifications[name] = survey(self.subject, getattr(self, name)).magnification
        return self._magnifications[name]

    @cached_property
    def rotation(self) -> Tensor:
        eye = torch.eye(self.x.shape[-1]).to(self.x)
        return torch.stack([eye if case.rotation is None else case.rotation for case in self.cases])

    @cached_property
    def arrays(self) -> Tensor:
        """Four arrays of unit norm for each case, neither points nor tangent."""
        shape = (4, *self.subject.shape)
        arrays = torch.stack([gaussian(shape, self.x.dtype, case.seed + 1) for case in self.cases])
        return arrays / self.subject.length(arrays)

    @cached_property
    def directions(self) -> Tensor:
        """Three unit tangent vectors. The second is normal to the first, or zero where there is no room."""
        x, length = self.x[:, None], self.subject.length
        a, b, c = self._unit(x, self.subject.call("proju", x, self.arrays[:, :3])).unbind(1)
        normals = torch.stack([b, c])  # By chance, one may lie along the first.
        for _ in range(2):
            normals = normals - self.subject.call("inner", self.x, a, normals) * a
        normal = normals[0].where(length(normals[0]) > 0.1 * length(normals[1]), normals[1])
        normal = normal.where(length(normal) > torch.finfo(x.dtype).eps ** (1 / 3) * length(b), 0)
        return torch.stack([a, self._unit(self.x, normal), c], 1)

    @cached_property
    def projects(self) -> bool:
        """Whether `proju` keeps its own results, roughly and at most of the points."""
        once = self.subject.call("proju", self.x, self.arrays[:, 0])
        change = self.subject.length(self.subject.call("proju", self.x, once) - once)
        return bool((change > 1e-2 * self.subject.length(once) + 1e-4).double().mean() < 0.5)

    def _unit(self, x: Tensor, u: Tensor) -> Tensor:
        u = self.subject.call("proju", x, u)
        return (u / self.subject.call("inner", x, u, u).sqrt()).nan_to_num(0, 0, 0)

    @cached_property
    def reach(self) -> Tensor:
        return survey(self.subject, self.x).reach

    @cached_property
    def short(self) -> Tensor:
        return self.directions[:, 0] * self.reach.nan_to_num(0, 0) / 4

    @cached_property
    def long(self) -> Tensor:
        share = self.t.new_tensor([(case.seed * 0.618 + 0.3) % 1 for case in self.cases]).view_as(self.t)
        return 40 * share * self.short

    @cached_property
    def way(self) -> Tensor:
        if not self.subject.has("logmap", self.x):
            return self.t * self.short
        way = self.t * self.subject.call("proju", self.x, self.subject.call("logmap", self.x, self.y))
        sound = self.subject.length(way) < math.inf  # A fault of logmap should fail its own laws only.
        return way.where(sound, self.t * self.short)
