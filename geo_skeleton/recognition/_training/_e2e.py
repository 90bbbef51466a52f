"""How E2E-GNet is trained: the paper's settings for each kind of data."""

from typing import Any

from torch import Tensor

from ...datasets import MotionSet, paper_settings
from ._architecture import ModuleArchitecture
from ._recipe import Recipe

#: Spelt out, so that equal networks have equal recipes. Stored runs are named by these, so add none.
_CLINICAL: dict[str, Any] = {
    "gtl": "rigid-constrained",
    "tangent": "log",
    "dml": "global-homogeneous",
    "reference": 0,
    "space": "pre-shape",
    "order": "gtl-first",
    "helmert": False,
    "head": "clinical",
    "dropout": 0.5,
    "compress": False,
    "differences": False,
    "input_norm": False,
    "gtl_manifold": "so",
    "gtl_spread": 0.3,
}
_ACTION = _CLINICAL | {"gtl": "nonrigid-unconstrained", "dml": "global-inhomogeneous", "head": "action"}

#: Our settings for UI-PRMD, to start from in place of the paper's.
RECOMMENDED: dict[str, Any] = {
    "num_frames": 32,
    "input_norm": True,
    "gtl_spread": 0.0,
    "head": "pooled",
    "learning_rate": 3e-3,
    "cosine": True,
    "label_smoothing": 0.1,
    "compress": True,
}


class E2EArchitecture(ModuleArchitecture):
    def recipe(self, data: MotionSet) -> Recipe:
        """The paper's Table 1 where it has the data set. Two classes or exercises mark a clinical set."""
        clinical = data.groups is not None or len(data.class_names) == 2
        recipe = Recipe(options=_CLINICAL if clinical else _ACTION)
        settings = paper_settings(data.name)
        if settings is not None:
            return recipe.with_settings(**settings._asdict())
        return recipe if clinical else recipe.with_settings(num_frames=100, epochs=100)

    def initialise(self, network: Any, batch: Tensor) -> None:
        network.calibrate(batch)

    def idle(self, recipe: Recipe) -> set[str]:
        gtl = recipe.options.get("gtl", _CLINICAL["gtl"])
        unused = {"gtl_spread", "gtl_manifold", "order"} if gtl is None else set()
        return super().idle(recipe) | unused | ({"gtl_manifold"} if "unconstrained" in str(gtl) else set())
