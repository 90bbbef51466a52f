"""The arguments that choose a model, its settings and where it runs."""

import argparse
import json
from pathlib import Path
from typing import Any

from ._objects import import_object

CHECKPOINT = Path("model.safetensors")


def add_model(
    group: argparse._ActionsContainer, text: str = "for a network of your own: MODULE:CLASS"
) -> None:
    group.add_argument("--model", metavar="NAME", help=text)
    group.add_argument("--device", default="cpu", help="cpu (default), cuda, cuda:1 and so on")


def add_arguments(
    group: argparse._ActionsContainer,
    models: str = "e2e-gnet (default), ctr-gcn, gcn, trajectory or MODULE:CLASS",
) -> None:
    add_model(group, models)
    group.add_argument(
        "--set",
        action="append",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="a field of the recipe or an argument of the model, such as epochs=20 or dml=none; repeatable",
    )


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


def model(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords ``model`` and ``device``."""
    name = args.model
    return {"model": name and (import_object(name) if ":" in name else name.lower()), "device": args.device}


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip().lower() for part in text.partition("="))
    if not (name and equals and value):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    name = name.replace("-", "_")
    if name in ("model", "options", "data", "name"):
        raise argparse.ArgumentTypeError(f"{name} is not a setting")
    for attempt in (value.replace("none", "null"), f"[{value}]", f"0{value}"):  # 3; 35,55; .5
        try:
            return name, json.loads(attempt)
        except ValueError:
            continue
    return name, value
