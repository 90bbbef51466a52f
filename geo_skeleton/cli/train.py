"""Train one model and write its checkpoint.

Run the same command again to resume after an interruption. Under torchrun, the ranks share each batch.
"""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError
from . import _data, _recipe
from ._tables import percent


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _data.add_arguments(parser)
    group = parser.add_argument_group("training")
    _recipe.add_checkpoint(group)
    _recipe.add_split(group, "the protocol's first")
    _recipe.add_arguments(group)
    group.add_argument("--recommended", action="store_true", help="start from our settings, not the paper's")
    group.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")


def run(args: argparse.Namespace) -> None:
    from ..recognition import RECOMMENDED, default_recipe, fit, prepare_inputs

    if args.recommended and args.model != "e2e-gnet":
        raise InputError("--recommended is for e2e-gnet")
    data = _data.load(args)
    split = _recipe.find_split(data, args.protocol, args.split)
    recipe = default_recipe(
        data, args.model, **(RECOMMENDED if args.recommended else {}) | _recipe.settings(args)
    )
    with _process_group(_recipe.device(args)) as (rank, device):
        with _first_rank_first(rank):
            inputs = prepare_inputs(data, recipe)
        classifier = fit(
            data,
            recipe,
            split,
            seed=args.seed,
            checkpoint=args.checkpoint,
            device=device,
            inputs=inputs,
            progress=True,
        )
    if not rank:
        print(f"Trained {recipe.model} on {split.name} ({len(split.train)} recordings): {args.checkpoint}")
        if len(split.test):
            hits = classifier.logits_of(inputs, split.test).argmax(1) == data.labels[split.test]
            print(f"Test accuracy: {percent(hits.mean())}% of {len(hits)} recordings")


@contextmanager
def _process_group(device: str) -> Iterator[tuple[int | None, str]]:
    """The rank, or None outside torchrun, and this process's device."""
    import torch
    from torch import distributed

    if not distributed.is_available() or not distributed.is_torchelastic_launched():
        yield None, device
        return
    if device == "cuda":
        device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.startswith("cuda") else "gloo")
    try:
        yield distributed.get_rank(), device
    finally:
        distributed.destroy_process_group()


@contextmanager
def _first_rank_first(rank: int | None) -> Iterator[None]:
    """Let one rank of each machine fill its cache before the others read it."""
    from torch import distributed

    waits = rank is not None and os.environ["LOCAL_RANK"] != "0"
    if waits:
        distributed.barrier()
    yield
    if rank is not None and not waits:
        distributed.barrier()
