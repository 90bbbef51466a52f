import gzip
import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from geo_skeleton.errors import InputError
from geo_skeleton.io import atomic_write, read_numbers, read_table, read_text, write_table

from .samples import POINTS, TABULAR, rows

MATRIX = POINTS.reshape(4, 6)


@pytest.mark.parametrize("header", ["", "a,b,c,d,e,f\n", "0,1,2,3,4,5\n"])
@pytest.mark.parametrize("variant", TABULAR)
def test_numbers_however_saved(save, header, variant):
    assert_array_equal(read_numbers(save("t.csv", TABULAR[variant](header + rows(MATRIX, ",")))), MATRIX)


@pytest.mark.parametrize("variant", sorted(set(TABULAR) - {"upper"}))
def test_text_however_saved(save, variant):
    path = save("t.csv", TABULAR[variant]("File_Name,Label\na.bvh,walk\nb.bvh,run\n"))
    table = read_table(path, header=["file name"])
    assert table.column("filename") == ["a.bvh", "b.bvh"]
    assert table.column("class", "label") == ["walk", "run"]
    assert table.column("subject") is None


def test_missing_values_keep_their_place(save):
    values = read_numbers(save("t.tsv", "1.5\t\t3\n4\tNA\t6\n7\t8\t9\n"))
    assert_array_equal(values, [[1.5, np.nan, 3], [4, np.nan, 6], [7, 8, 9]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("1.5,2\n3,4\n5\n", "line 3: 1 cell"),
        ("1.5,2\n3,4\n5,6,7\n", "line 3: 3 cells"),
        ("1.5,oops,3\n4,5,6\n", "line 1: 'oops' is not a number"),
        ("1.5,2\n\n3,inf\n", "line 3: 'inf' is not a finite"),
        ("1,234;987\n2,500;12\n", "line 1: .*'1,234' may mark decimals or thousands"),
        ("1.5;2\n2,5;3\n", "line 2: .*decimals or thousands"),
        ('a,b\n"1,2\n3,4\n', "line 2: a quote is not closed"),
        ("id,x,y\na,1,2\nb,3,4\nTotal,4,6\n", "line 4: a row of totals"),
        ("1\0,2\0", "save it as UTF-8"),
    ],
)
def test_bad_tables_name_the_cause(save, text, message):
    with pytest.raises(InputError, match=message):
        read_numbers(save("t.csv", text))


def test_gzip_whole_and_cut(tmp_path):
    path, packed = tmp_path / "t.txt.GZ", gzip.compress(rows(MATRIX).encode())
    path.write_bytes(packed)
    assert_array_equal(read_numbers(path), MATRIX)
    path.write_bytes(packed[:-12])
    with pytest.raises(InputError, match="damaged gzip"):
        read_numbers(path)


def test_text_past_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr("geo_skeleton.io._text.MAX_BYTES", 10)
    with pytest.raises(InputError, match="limit of 10"):
        read_text(save("t.txt", "1 2 3 4 5 6 7"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_in_any_encoding(tmp_path, encoding):
    (tmp_path / "t.csv").write_bytes("file,label\na,é\nb,Œuf\n".encode(encoding))
    assert read_table(tmp_path / "t.csv", header=["file"]).column("label") == ["é", "Œuf"]


def test_written_text_is_no_formula(tmp_path):
    write_table(tmp_path / "t.csv", ["name", "@x"], [["=1+1", -0.1], ["-5", "a,b"]])
    assert read_text(tmp_path / "t.csv") == "name,'@x\n'=1+1,-0.1\n-5,\"a,b\"\n"


def test_a_failed_write_leaves_the_old_file(save):
    path = save("kept.txt", "old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert os.listdir(path.parent) == ["kept.txt"]


def test_a_write_keeps_links_and_permissions(save):
    path = save("private.txt", "old")
    path.chmod(0o600)
    link = path.with_name("link.txt")
    link.symlink_to(path)
    with atomic_write(link) as scratch:
        scratch.write_text("new")
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_readers_load_no_heavy_library():
    code = "import sys, geo_skeleton.io; sys.exit(len({'torch', 'scipy', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
