"""More than one process, on the loopback interface."""

import os
import socket
import subprocess
import sys

import joblib
import numpy as np
import pytest
import torch

from geo_skeleton import datasets
from geo_skeleton.recognition import Classifier, Sweep, fit

# The train command, after which every rank saves the network that it holds.
EACH_RANK = """
import os, sys
from geo_skeleton import cli, recognition

def train(*args, real=recognition.train, **options):
    result = real(*args, **options)
    result.classifier.save(f"rank{os.environ['RANK']}.safetensors")
    return result

recognition.train = train
sys.exit(cli.main())
"""


def test_two_ranks_end_with_the_weights_of_one_process(motions, tmp_path):
    # 25 sequences in batches of 3: the ranks' shares differ, and the last batch leaves one with nothing.
    joints = datasets.prepare(motions, 12)[:25, :, 0]
    np.savez(
        tmp_path / "data.npz", sequences=joints, labels=motions.labels[:25], subjects=motions.subjects[:25]
    )
    (tmp_path / "train.py").write_text(EACH_RANK)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = (
        f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} train.py train data.npz --split all"
    )
    settings = ["num_frames=12", "epochs=2", "batch_size=3", "dropout=0", "head=clinical"]
    subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *command.split(), *(f"--set={s}" for s in settings)],
        cwd=tmp_path,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"},
        check=True,
        timeout=600,
    )
    first, second, saved = (
        Classifier.load(tmp_path / f"{name}.safetensors") for name in ("rank0", "rank1", "model")
    )
    for other in second, saved:
        torch.testing.assert_close(other.model.state_dict(), first.model.state_dict(), rtol=0, atol=0)
    alone = fit(datasets.load(tmp_path / "data.npz"), first.recipe)
    torch.testing.assert_close(first.model.state_dict(), alone.model.state_dict())
    assert first.losses == pytest.approx(alone.losses)


def test_a_sweep_gives_the_same_results_on_a_dask_cluster(motions, quick):
    distributed = pytest.importorskip("distributed")

    def run(n_jobs):
        return Sweep(motions, datasets.splits(motions)[:2], n_jobs=n_jobs).run({"": quick}, [0, 1])[""].logits

    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        remote = run(-1)
        assert all(client.run(lambda: "geo_skeleton.recognition._studies._workers" in sys.modules).values())
    np.testing.assert_array_equal(remote, run(1))
