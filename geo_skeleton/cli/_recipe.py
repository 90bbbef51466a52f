"""The arguments that choose a model and its settings."""

import argparse
import json
from typing import Any

from ..errors import InputError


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
