"""For whoever has a GPU: ``python -m tests.gpu`` runs the tests that use it, then the benchmarks."""

import os
import subprocess
import sys
from importlib.util import find_spec

import torch

COMMANDS = [
    ["pytest", "tests/gpu"],
    ["pytest", "tests/manifolds/test_reference.py", "tests/harmonics", "tests/fuse", "-k", "cuda or gpu"],
    ["benchmarks", "gpu"],
]

if not torch.cuda.is_available() or not find_spec("triton"):
    sys.exit("This needs a GPU, a CUDA build of torch, and Triton. `pytest tests/gpu` runs without a GPU.")
os.environ["GEO_SKELETON_THOROUGH"] = "1"
print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}", flush=True)
sys.exit(max(subprocess.call([sys.executable, "-m", *command]) != 0 for command in COMMANDS))
