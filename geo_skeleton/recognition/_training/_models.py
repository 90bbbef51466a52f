"""From a model's name, or a user's own network, to its adapter and its default recipe."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from torch import nn

from ...datasets import MotionSet
from ...errors import InputError
from ..e2e_gnet import E2EGNet
from ._adapter import Adapter
from ._architecture import Architecture, ModuleArchitecture
from ._e2e import E2EArchitecture
from ._graph import GraphArchitecture
from ._recipe import Recipe
from ._trajectory import TrajectoryAdapter

Model = str | Architecture | Callable[..., nn.Module]

_MODELS: dict[str, Adapter] = {
    "e2e-gnet": E2EArchitecture(E2EGNet),
    "ctr-gcn": GraphArchitecture("ctr"),
    "gcn": GraphArchitecture("baseline"),
    "trajectory": TrajectoryAdapter(),
}


def adapter(model: Model | Recipe) -> Adapter:
    if isinstance(model, Recipe):
        model = model.architecture or model.model
    if isinstance(model, str):
        if model not in _MODELS:
            raise InputError(f"unknown model {model!r}: choose from {', '.join(_MODELS)}, or give your own")
        return _MODELS[model]
    if isinstance(model, nn.Module):
        raise InputError(f"each run makes a new network, so give the class {type(model).__name__} itself")
    return model if isinstance(model, Architecture) else ModuleArchitecture(model)


def default_recipe(data: MotionSet, model: Model = "e2e-gnet", **settings: Any) -> Recipe:
    """The model's recipe for this data set.

    Args:
        data: Its name, classes and exercises choose among the papers' settings.
        model: "e2e-gnet", "ctr-gcn", "gcn", "trajectory", an `Architecture`, or a class of your own. That is
            made as ``model(num_frames, num_joints, num_classes, **options)``, with ``num_bodies`` and
            ``ambient_dim`` if it takes them. It maps raw joints ``(N, T, k, m)``, or ``(N, T, M, k, m)``
            for several bodies, to logits ``(N, num_classes)``.
        settings: Changes, as in `Recipe.with_settings`.
    """
    kind = adapter(model)
    recipe = replace(kind.recipe(data), stated=())
    if not isinstance(model, str):
        recipe = replace(recipe, model=f"own {recipe.model}", architecture=kind)
    return recipe.with_settings(**settings)


def refuse_idle(settings: Iterable[str], recipe: Recipe) -> None:
    for name in sorted(adapter(recipe).idle(recipe).intersection(settings)):
        raise InputError(f"{name} has no effect on {recipe.model} with these settings")
