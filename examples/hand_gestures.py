"""Recognise synthetic hand gestures with a small CTR-GCN, and see which features survive a rotation.

It takes about a minute. With --quick it only shows that everything runs.
"""

import sys

from geo_skeleton.datasets import splits, synthetic_gestures
from geo_skeleton.recognition import VIEWS, default_recipe, fit, view_logits

quick = "--quick" in sys.argv
data = synthetic_gestures(*((2, 1) if quick else (10, 3)))
(split,) = splits(data)
recipe = default_recipe(
    data,
    "ctr-gcn",
    widths=(32, 32, 64),
    num_frames=12,
    batch_size=15,
    learning_rate=0.05,
    epochs=1 if quick else 30,
    warmup_epochs=2,
    decay_epochs=(20, 26),
)
inputs = {
    "coordinates": {},
    "coordinates + LSHR": {"features": "lshr"},
    "LSHR alone": {"features": "lshr", "coordinates": False},
    "power spectrum alone": {"features": "power", "coordinates": False},
}

print(data)
print("Accuracy on unseen subjects: as recorded, turned about the vertical, and under any rotation")
print(f"{'':22}", *(f"{view:>8}" for view in VIEWS))
for name, settings in inputs.items():
    classifier = fit(data, recipe.with_settings(**settings), split)
    hits = [
        view_logits(classifier, data, split.test, view).argmax(1) == data.labels[split.test] for view in VIEWS
    ]
    print(f"{name:22}", *(f"{hit.mean():8.0%}" for hit in hits))
