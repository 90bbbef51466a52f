"""Wrote this folder's files from synthetic motions, with release 71d4e97 installed. Never run it again."""

import numpy as np

from geo_skeleton import datasets
from geo_skeleton.cli import main
from geo_skeleton.recognition import Classifier

source = datasets.synthetic_exercises(subjects=3, repetitions=1)
joints = datasets.prepare(source, 16)[:, :, 0, ::4]
np.savez("data.npz", sequences=joints, labels=source.labels, subjects=source.subjects)
quick = "--set num_frames=8 --set epochs=2"
models = {
    "e2e-gnet": f"{quick} --set head=clinical --set input_norm=true --split fold-2 --seed 3",
    "ladder": f"{quick} --set head=pooled --set tangent=ladder --set space=invariant --set compress=true",
    "ctr-gcn": f"{quick} --model ctr-gcn --set widths=8 --set features=lshr",
    "trajectory": "--model trajectory --set num_frames=8 --set epochs=3",
}
for name, options in models.items():
    main(f"train data.npz --checkpoint {name}.safetensors {options}".split())
np.savez("logits.npz", **{name: Classifier.load(f"{name}.safetensors").logits(joints) for name in models})
studies = "--study recommended --study trajectory --seeds 1 --jobs 1 --set epochs=2"
main(f"compare data.npz --out results --geometry-frames 8 --train {studies}".split())
main(f"harmonics --study classes --out harmonics {quick} --set widths=8".split())
