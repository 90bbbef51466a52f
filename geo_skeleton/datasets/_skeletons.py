"""Joint trees."""

from dataclasses import dataclass

from ..errors import InputError


@dataclass(frozen=True)
class Skeleton:
    """The joints of a recording.

    ``parents[j]`` is the joint that ``j`` hangs from, or -1 for a root. Markers with no known
    bones are all roots. ``up_axis`` is the vertical coordinate.
    """

    name: str
    parents: tuple[int, ...]
    up_axis: int = 1
    hand_joints: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "parents", tuple(int(parent) for parent in self.parents))
        object.__setattr__(self, "hand_joints", tuple(int(joint) for joint in self.hand_joints))
        k = self.num_joints
        for joint, parent in enumerate(self.parents):
            if not -1 <= parent < k or parent == joint:
                raise InputError(f"joint {joint} has parent {parent}: expected -1 or another of {k} joints")
        if not all(0 <= joint < k for joint in self.hand_joints):
            raise InputError(f"hand joints {self.hand_joints} are not all among the {k} joints")

    @property
    def num_joints(self) -> int:
        return len(self.parents)

    @property
    def bones(self) -> list[tuple[int, int]]:
        """The (joint, parent) pairs."""
        return [(joint, parent) for joint, parent in enumerate(self.parents) if parent >= 0]


_UI_PRMD_PARENTS = (-1, 0, 1, 2, 3, 4, 2, 6, 7, 8, 2, 10, 11, 12, 0, 14, 15, 16, 0, 18, 19, 20)
UI_PRMD = Skeleton("ui-prmd", _UI_PRMD_PARENTS, hand_joints=(8, 9, 12, 13))

_MSR_PARENTS = (2, 2, 3, 6, 6, 6, -1, 0, 1, 7, 8, 9, 10, 4, 5, 13, 14, 15, 16, 2)
MSR_ACTION3D = Skeleton("msr-action3d", _MSR_PARENTS, hand_joints=(9, 10, 11, 12))

_NTU_PARENTS = (1, 20, 20, 2, 20, 4, 5, 6, 20, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18, -1, 22, 7, 24, 11)
#: Kinect v2, as in NTU RGB+D, KIMORE and EHE. Hand tips hang from the thumbs, as in CTR-GCN.
NTU = Skeleton("ntu", _NTU_PARENTS, hand_joints=(6, 7, 10, 11, 21, 22, 23, 24))

_FPHA_PARENTS = (-1, 0, 0, 0, 0, 0, 1, 6, 7, 2, 9, 10, 3, 12, 13, 4, 15, 16, 5, 18, 19)
FPHA = Skeleton("fpha", _FPHA_PARENTS, hand_joints=tuple(range(21)))


def unconnected(num_joints: int) -> Skeleton:
    return Skeleton("markers", (-1,) * num_joints)
