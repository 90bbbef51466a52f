"""The arguments that choose a model, its settings and its split."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError

if TYPE_CHECKING:
    from ..datasets import MotionSet, Split

CHECKPOINT = Path("model.safetensors")


def add_arguments(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--model", default="e2e-gnet", help="e2e-gnet (default), ctr-gcn, gcn or trajectory", type=str.lower
    )
    group.add_argument(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="a field of the recipe or an argument of the model, such as epochs=20 or dml=none; repeatable",
    )
    add_device(group)


def add_device(group: argparse._ActionsContainer) -> None:
    group.add_argument("--device", default="cpu", help="cpu (default), cuda, cuda:1 and so on")


def add_checkpoint(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--checkpoint", type=Path, default=CHECKPOINT, metavar="FILE", help="default: %(default)s"
    )


def add_split(group: argparse._ActionsContainer, default: str) -> None:
    group.add_argument(
        "--split",
        metavar="NAME",
        help="such as fold-2 or exercise-3-fold-2; all, or exercise-3-all, leaves no recording out "
        f"(default: {default})",
    )


def find_split(data: "MotionSet", protocol: str | None, name: str | None) -> "Split":
    import numpy as np

    from ..datasets import Split, splits

    rows = np.arange(len(data))
    known = [Split("all", None, rows, rows[:0])]
    for group in [] if data.groups is None else np.unique(data.groups).tolist():
        known.append(Split(f"exercise-{group}-all", group, rows[data.groups == group], rows[:0]))
    if name is None or not name.lower().endswith("all"):  # data of one subject has no other split
        known = splits(data, protocol) + known
    if name is None and data.groups is not None:
        raise InputError(
            f"{data.name} has a classifier for each exercise: name one, as in --split {known[0].name}"
        )
    for split in known:
        if name is None or split.name.lower() == name.lower():
            return split
    raise InputError(f"{data.name} has no split {name!r}: choose from {', '.join(s.name for s in known)}")


def device(args: argparse.Namespace) -> str:
    import torch

    try:
        torch.empty(0, device=args.device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"--device {args.device}: {str(error).splitlines()[0]}") from None
    return args.device


def settings(args: argparse.Namespace) -> dict[str, Any]:
    found = dict(args.set)
    for name in found.keys() & {"model", "options", "data", "name"}:
        raise InputError(f"{name} is not a setting for --set")
    return found


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip().lower() for part in text.partition("="))
    if not (name and equals and value):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    name = name.replace("-", "_")
    for attempt in (value.replace("none", "null"), f"[{value}]", f"0{value}"):  # 3; 35,55; .5
        try:
            return name, json.loads(attempt)
        except ValueError:
            continue
    return name, value
