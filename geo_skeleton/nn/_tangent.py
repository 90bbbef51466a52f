"""Layers that take sequences ``(..., T, k, m)`` to the pre-shape sphere, and on to one tangent space.

Missing joints are filled in, a dropped frame repeats the last good one, and an absent body gives zeros.
"""

import torch
from torch import Tensor, nn

from ..errors import InputError, check_choice
from ..manifolds import KendallShapeSpace, PreShapeSpace, helmert, helmert_inverse
from ..statistics import fill_joints, frechet_mean, full_precision, transport_steps
from ._checks import check_shape
from ._gaps import bridge_gaps

SPACES = ("pre-shape", "shape", "invariant")


class PreShapeProjection(nn.Module):
    """Centre each frame and scale it to unit norm. With ``helmert``, return ``k - 1`` Helmert rows."""

    def __init__(self, num_joints: int, ambient_dim: int = 3, *, helmert: bool = False) -> None:
        super().__init__()
        self.manifold = PreShapeSpace(num_joints, ambient_dim)
        self.helmert = helmert

    def forward(self, x: Tensor) -> Tensor:
        check_shape(x, "T", self.manifold.k_landmarks, self.manifold.ambient_dim)
        x = bridge_gaps(self.manifold.projx, x)
        return helmert(x) if self.helmert else x


class TangentLayer(nn.Module):
    """Base of the layers that give a tangent vector for each frame, all at one reference.

    ``reference`` is the index of a frame of the same sequence, or "template". ``space`` is
    "pre-shape" (the sphere, as in the paper), "shape" (Kendall's quotient, which removes each frame's
    rotation but that of the reference) or "invariant" (the reference is aligned to the template too).
    ``template`` defaults to a fixed generic shape, and `fit_template` replaces it with a mean.
    With ``helmert``, input and output have ``k - 1`` Helmert rows.
    """

    template: Tensor | None

    def __init__(
        self,
        num_joints: int,
        ambient_dim: int = 3,
        *,
        reference: int | str = 0,
        space: str = "pre-shape",
        template: Tensor | None = None,
        helmert: bool = False,
    ) -> None:
        super().__init__()
        check_choice("space", space, SPACES)
        if not isinstance(reference, int) and reference != "template":
            raise InputError(f"reference must be a frame index or 'template', not {reference!r}")
        self.reference, self.space, self.helmert = reference, space, helmert
        self.manifold = (PreShapeSpace if space == "pre-shape" else KendallShapeSpace)(
            num_joints, ambient_dim
        )
        if reference == "template" or space == "invariant":
            if template is None:  # A fixed configuration of full rank, with no symmetry.
                numbers = torch.arange(1, num_joints * ambient_dim + 1, dtype=torch.float64)
                template = numbers.square().sin().view(num_joints, ambient_dim).float()
            template = self.manifold.projx(template.detach()).to(torch.get_default_dtype())
            if template.ndim != 2 or not template.isfinite().all():
                raise InputError("the template must be one finite configuration that is not collapsed")
        elif template is not None:
            raise InputError("a template is used only with reference='template' or space='invariant'")
        self.register_buffer("template", template)

    @torch.no_grad()
    def fit_template(self, frames: Tensor) -> None:
        """Set the template, if one is used, to the Fréchet mean of training frames ``(..., T, k, m)``."""
        if self.template is None:
            return
        shapes = self.manifold.projx(fill_joints(frames.double())).flatten(0, -3)
        shapes = shapes[shapes[:, 0, 0].isfinite()]
        if not len(shapes):
            raise InputError("no frame has a shape, so there is no template to fit")
        self.template.copy_(frechet_mean(self.manifold, shapes))

    def forward(self, x: Tensor) -> Tensor:
        check_shape(x, "T", self.manifold.k_landmarks - self.helmert, self.manifold.ambient_dim)
        if self.helmert:
            return helmert(bridge_gaps(self._at_reference, helmert_inverse(x)))
        return bridge_gaps(self._at_reference, x)

    def base_point(self, x: Tensor) -> Tensor:
        """The reference of each sequence, ``(..., k, m)``, not yet projected."""
        if isinstance(self.reference, str):
            assert self.template is not None
            return self.template.to(x.dtype)
        if not -x.shape[-3] <= self.reference < x.shape[-3]:
            raise InputError(f"reference frame {self.reference} is outside {x.shape[-3]} frames")
        return x[..., self.reference, :, :]

    @full_precision
    def _at_reference(self, x: Tensor) -> Tensor:
        base = self.base_point(x)
        v = self._vectors(base, x)
        if self.space == "invariant" and self.reference != "template":
            assert self.template is not None
            turn = self.manifold.rotation(self.template.to(x.dtype), base)
            v = (v.flatten(-3, -2) @ turn).view(v.shape)
        return v

    def _vectors(self, base: Tensor, x: Tensor) -> Tensor:
        raise NotImplementedError

    def extra_repr(self) -> str:
        return f"reference={self.reference!r}, space={self.space!r}"


class LogMap(TangentLayer):
    """The logarithm of every frame at the reference. See `TangentLayer` for the arguments."""

    def _vectors(self, base: Tensor, x: Tensor) -> Tensor:
        return self.manifold.logmap(base.unsqueeze(-3), x)


class Transport(TangentLayer):
    """The PT layer: the log of each frame at the one before it, carried to the reference.

    The first frame's vector is zero. ``n_rungs`` is the length of the pole ladder, and None is exact
    parallel transport. On the pre-shape sphere the ladder is exact, so there its closed form is used.
    See `TangentLayer` for the other arguments.
    """

    def __init__(
        self,
        num_joints: int,
        ambient_dim: int = 3,
        *,
        n_rungs: int | None = 1,
        reference: int | str = 0,
        space: str = "pre-shape",
        template: Tensor | None = None,
        helmert: bool = False,
    ) -> None:
        super().__init__(
            num_joints, ambient_dim, reference=reference, space=space, template=template, helmert=helmert
        )
        self.n_rungs = n_rungs

    def _vectors(self, base: Tensor, x: Tensor) -> Tensor:
        return transport_steps(
            self.manifold, x, base, n_rungs=None if self.space == "pre-shape" else self.n_rungs
        )
