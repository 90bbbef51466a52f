"""The layer that appends local harmonic features to a skeleton's coordinates."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .. import harmonics
from ..errors import InputError, check_choice
from ._checks import check_shape

FEATURES = ("lshr", "lsht", "power", "lsc")


class LocalHarmonics(nn.Module):
    """Append local features to joints: ``(..., V, 3)`` to ``(..., V, out_channels)``.

    Args:
        num_joints: V.
        features: ``"lshr"``, ``"lsht"``, ``"power"`` (the power spectrum) or ``"lsc"``.
        joints: The joints that describe each other, as one group; the rest get zeros. Default: all.
        max_degree: The highest degree L.
        output: The format of LSHR, one of ``harmonics.OUTPUTS``.
        polar_axis: The axis about which the magnitudes of LSHR and LSHT are invariant.
        coordinates: False leaves x, y, z out, which is one of the paper's controls.
        random: True puts uniform noise in the features' place, which is the other.
    """

    joints: Tensor

    def __init__(
        self,
        num_joints: int,
        features: str = "lshr",
        *,
        joints: Sequence[int] | None = None,
        max_degree: int = 2,
        output: str = "magnitude",
        polar_axis: int | str = "z",
        coordinates: bool = True,
        random: bool = False,
    ) -> None:
        super().__init__()
        chosen = list(range(num_joints) if joints is None else joints)
        check_choice("features", features, FEATURES)
        if len(chosen) < 2 or len(set(chosen) & set(range(num_joints))) != len(chosen):
            raise InputError(f"joints must be two or more different indices below {num_joints}, got {chosen}")
        if features != "lshr" and output != "magnitude":
            raise InputError(f"output={output!r} is a format of lshr; {features} has only one")
        self.num_joints, self.features, self.max_degree, self.output = (
            num_joints,
            features,
            max_degree,
            output,
        )
        self.polar_axis, self.coordinates, self.random = polar_axis, coordinates, random
        self._everywhere = chosen == list(range(num_joints))
        self.register_buffer("joints", torch.tensor(chosen), persistent=False)
        # An empty batch gives the width, and has the functions check the remaining arguments.
        self.feature_channels = self._describe(
            torch.empty(0, len(chosen), 3, dtype=torch.float32, device="cpu")
        ).shape[-1]
        self.out_channels = self.feature_channels + 3 * coordinates

    def _describe(self, x: Tensor) -> Tensor:
        if self.features == "power":
            return harmonics.local_power_spectrum(x, self.max_degree)
        if self.features == "lsht":
            return harmonics.local_harmonic_transform(x, self.max_degree, polar_axis=self.polar_axis)
        if self.features == "lsc":
            return harmonics.local_spherical_coordinates(x, polar_axis=self.polar_axis).flatten(-2)
        return harmonics.local_harmonics(x, self.max_degree, self.output, polar_axis=self.polar_axis).flatten(
            -2
        )

    def describe(self, x: Tensor) -> Tensor:
        """The features alone, ``(..., V, feature_channels)``."""
        check_shape(x, self.num_joints, 3)
        group = x if self._everywhere else x.index_select(-2, self.joints)
        if self.random:
            values = x.new_empty(*group.shape[:-1], self.feature_channels).uniform_()
        else:
            values = self._describe(group)
        if self._everywhere:
            return values
        return values.new_zeros(*x.shape[:-1], self.feature_channels).index_copy_(-2, self.joints, values)

    def forward(self, x: Tensor) -> Tensor:
        values = self.describe(x)
        return torch.cat([x, values], -1) if self.coordinates else values

    def extra_repr(self) -> str:
        return (
            f"{self.features}, joints={len(self.joints)}/{self.num_joints}, out_channels={self.out_channels}"
        )
