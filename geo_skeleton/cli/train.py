"""Train one model and write its checkpoint.

Run the command again to resume after an interruption: what it does not state comes from the checkpoint.
Under torchrun, the ranks share each batch.
"""

import argparse

from . import _data, _recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _data.add_arguments(parser)
    group = parser.add_argument_group("training")
    _recipe.add_checkpoint(group)
    _recipe.add_split(group, "the protocol's first")
    _recipe.add_arguments(group)
    group.add_argument("--recommended", action="store_true", help="start from our settings, not the paper's")
    group.add_argument("--seed", type=int, metavar="N", help="default: 0")


def run(args: argparse.Namespace) -> None:
    from ..recognition import train

    options = {name: getattr(args, name) for name in ("recommended", "split", "protocol", "seed")}
    options |= {"settings": dict(args.set), "loading": _data.loading(args), **_recipe.model(args)}
    classifier, split, accuracy, rank = train(args.data, args.checkpoint, progress=True, **options)
    if not rank:
        model = classifier.recipe.model
        print(f"Trained {model} on {split.name} ({len(split.train)} recordings): {args.checkpoint}")
        if len(split.test):
            print(f"Test accuracy: {accuracy:.1%} of {len(split.test)} recordings")
