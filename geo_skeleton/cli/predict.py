"""Label recordings with a trained model."""

import argparse
from pathlib import Path

from ..errors import InputError
from . import _recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recordings", metavar="RECORDING", nargs="+", type=Path, help="a file of one motion")
    _recipe.add_checkpoint(parser)
    parser.add_argument("--out", metavar="CSV", type=Path, help="also write every class's probability here")
    _recipe.add_device(parser)


def run(args: argparse.Namespace) -> None:
    from scipy.special import softmax

    from ..datasets import read_recording
    from ..io import write_table
    from ..recognition import Classifier

    if args.out is not None and args.out.exists():
        for path in filter(args.out.samefile, (*args.recordings, args.checkpoint)):
            raise InputError(f"--out would overwrite the input {path}")
    classifier = Classifier.load(args.checkpoint, _recipe.device(args))
    classes, rows = classifier.task.class_names, []
    for path in args.recordings:
        sequence = read_recording(path, **classifier.task.reading)
        try:
            chances = softmax(classifier.logits([sequence])[0])
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        rows.append([str(path), classes[chances.argmax()], *(round(float(p), 6) for p in chances)])
        print(f"{path}\t{classes[chances.argmax()]}\t{chances.max():.3f}", flush=True)
    if args.out is not None:
        write_table(args.out, ["file", "prediction", *classes], rows)
