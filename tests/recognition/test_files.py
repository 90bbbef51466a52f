"""No command leaks training data into a test, loses a file, or passes off a stale or damaged one."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from geo_skeleton import datasets, io
from geo_skeleton.cli import main
from geo_skeleton.errors import InputError
from geo_skeleton.recognition import Classifier, evaluate, fit, predict, run_studies, train

QUICK = {"num_frames": 12, "epochs": 1, "head": "pooled"}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_folder(folder, data, order=slice(None)):
    """Headerless tables of x and y."""
    rows = [[f"take{n}.csv", *row] for n, row in enumerate(zip(data.labels, data.subjects, strict=True))]
    io.write_table(f"{folder}/labels.csv", ["file", "label", "subject"], rows[order])
    for (name, *_), sequence in zip(rows, datasets.prepare(data, 12), strict=True):
        np.savetxt(f"{folder}/{name}", sequence[..., :2].reshape(12, -1), delimiter=",")
    return folder


@pytest.fixture
def trained(motions):
    return train(write_folder("g", motions), settings=QUICK, loading={"columns": "x,y"})


def test_a_recording_is_known_by_its_content(trained, motions):
    copy = write_folder("copy", motions, slice(None, None, -1))
    with pytest.raises(InputError, match="trained on 24 of the 30"):
        evaluate(copy)
    assert evaluate(copy, split="fold-1").outcomes["model.safetensors"].accuracy.mean == trained.accuracy

    data = datasets.load("g", columns="x,y")
    renamed = datasets.from_sequences([np.float32(x[:, :, ::-1]) for x in data.sequences], data.labels)
    with pytest.raises(InputError, match="trained on 24 of the 30"):
        evaluate(renamed)

    shutil.rmtree("g")
    other = write_folder("g", datasets.synthetic_exercises(subjects=5, repetitions=1, seed=1))
    assert len(evaluate(other).outcomes["model.safetensors"].rows) == 30


def test_a_checkpoint_remembers_the_layout_of_tables(trained, capsys):
    assert main(["train", "g", "--checkpoint", "new.safetensors"]) == 1
    assert "--columns" in capsys.readouterr().err
    assert len(train("g", settings={"epochs": 2}).classifier.losses) == 2
    np.savetxt("numbered.csv", np.c_[range(12), np.loadtxt("g/take0.csv", delimiter=",")], delimiter=",")
    assert predict("numbered.csv", columns="frame,x,y")[0][1:] == predict("g/take0.csv")[0][1:]


@pytest.mark.parametrize("command", ["compare", "harmonics", "shapes", "train", "evaluate", "predict"])
def test_every_command_has_the_option_for_the_layout(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert "--columns" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("predict --out g/take0.csv g/take1.csv", "g/take0.csv"),
        ("evaluate g --figures out", "out/dml.png"),
        ("compare g --columns x,y --train --no-geometry --study trajectory --out out", "out/accuracy.json"),
        ("harmonics --study features --out out", "out/features-synthetic-exercises-{}.csv"),
    ],
)
def test_a_file_of_the_users_is_never_replaced(trained, line, file, capsys):
    file = Path(file.format(datasets.protocols(datasets.load())[0]))
    file.parent.mkdir(exist_ok=True)
    file.write_text("mine")
    assert main(line.split()) == 1
    assert "did not write" in capsys.readouterr().err
    with pytest.raises(InputError, match="no geo-skeleton checkpoint"):
        trained.classifier.save(file)
    assert file.read_text() == "mine"


def test_our_own_file_is_replaced_until_the_user_edits_it(trained):
    for count in 1, 2:
        predict(["g/take0.csv"] * count, out="scores.csv")
    assert len(Path("scores.csv").read_text().splitlines()) == 3
    with open("scores.csv", "a") as file:
        file.write("my note")
    with pytest.raises(InputError, match="did not write"):
        predict("g/take0.csv", out="scores.csv")


def test_a_folder_of_results_loses_nothing_and_keeps_nothing_stale(motions):
    def results():
        return json.loads(Path("out/accuracy.json").read_text())

    options = {"seeds": [0], "out": "out", "n_jobs": 1}
    run_studies(motions, "single", settings=QUICK, **options)
    first = results()["studies"]["single"]
    run_studies(motions, "single", settings=QUICK, **options)
    run_studies(motions, "trajectory", **options)
    assert (results()["studies"]["single"], "earlier" in results()) == (first, False)
    run_studies(motions, "single", settings=QUICK | {"epochs": 2}, **options)
    assert (list(results()["studies"]), results()["earlier"]) == (
        ["single", "trajectory"],
        [{"study": "single"} | first],
    )

    before, other = results(), write_folder("other", motions)
    assert main(f"compare {other} --columns x,y --geometry-frames 4 --out out".split()) == 0
    assert not Path("out/accuracy.json").exists()
    assert json.loads(Path("out/earlier-1/accuracy.json").read_text()) == before
    run_studies(motions, "trajectory", **options)
    assert not [*Path("out").glob("*.png"), *Path("out").glob("results.json")]
    assert json.loads(Path("out/earlier-2/results.json").read_text())["name"] == f"{other}/"


def test_any_damage_to_a_checkpoint_is_refused(motions, quick, capsys):
    path = Path("model.safetensors")
    fit(motions, quick, checkpoint=path)
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    places = [*rng.integers(len(whole), size=30), *rng.integers(whole.index(b"sha256"), size=30)]
    damaged = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for content in *damaged, whole[:-4000] + bytes(4000), whole[:-9000] + b"\xff" * 4 + whole[-8996:]:
        path.write_bytes(content)
        with pytest.raises(InputError, match="not a usable"):
            Classifier.load(path)
    assert main(["predict", "any.csv"]) == 1
    assert "damaged" in capsys.readouterr().err


def test_the_next_write_removes_what_a_killed_one_left():
    script = """
from geo_skeleton import io
with io.atomic_write("a") as path:
    path.write_text("half")
    print(flush=True)
    input()
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as writer:
        writer.stdout.readline()
        io.write_table("b.csv", ["x"], [])
        assert len(list(Path().glob(".partial-*/a"))) == 1  # it is still writing
        writer.kill()
    io.write_table("b.csv", ["x"], [])
    assert [path.name for path in Path().iterdir()] == ["b.csv"]
