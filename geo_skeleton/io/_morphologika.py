"""Morphologika's text files, which come in sections such as ``[names]`` and ``[rawpoints]``."""

import re
from pathlib import Path

from ..errors import InputError
from ._records import Specimens
from ._table import column_key, filled_lines, spaced
from ._text import quote, read_text, to_matrix

_COUNTS = ("individuals", "landmarks", "dimensions")
_SECTION = re.compile(r"\[([A-Za-z ]+)\][\s,;]*(.*)")
_SIGNATURE = re.compile(r"\[ *(individuals|raw ?points) *\]", re.IGNORECASE)
#: The line numbers and text of a section's rows.
_Rows = tuple[list[int], list[str]]


def is_morphologika(path: Path) -> bool:
    return _SIGNATURE.search(read_text(path), 0, 65536) is not None


def read_morphologika(path: Path) -> list[Specimens]:
    sections, remarks = _sections(path)
    n, k, m = (_count(path, sections, name) for name in _COUNTS)
    if m not in (2, 3):
        raise InputError(f"{path}: [dimensions] must be 2 or 3, not {m}")
    lines, rows = _rows(path, sections, "rawpoints", n * k)
    points = to_matrix(path, lines, spaced(rows), m).reshape(n, k, m)
    for index, line in enumerate(remarks if len(remarks) == n else ()):
        if not (lines[index * k - 1] if index else 0) < line < lines[index * k]:
            raise InputError(f"{path}, line {line}: the specimen above does not have {k} landmarks")
    names = _rows(path, sections, "names", n)[1] if "names" in sections else list(remarks.values())
    attributes = _labels(path, sections, n) | _groups(path, sections, n)
    return [Specimens(str(path), points, {"id": names} if len(names) == n else {}, attributes)]


def _sections(path: Path) -> tuple[dict[str, _Rows], dict[int, str]]:
    """The sections by name, and by line the comments among the points, which usually name the specimens."""
    sections: dict[str, _Rows] = {}
    remarks, name = {}, ""
    for line, row in zip(*filled_lines(read_text(path)), strict=True):
        if heading := _SECTION.fullmatch(row):
            name, row = column_key(heading[1]), heading[2]
            if name in sections:
                raise InputError(f"{path}, line {line}: a second section [{name}]")
            sections[name] = [], []
        if row.startswith("'"):
            if name == "rawpoints":
                remarks[line] = row.strip("' \t")
        elif name and row:
            sections[name][0].append(line)
            sections[name][1].append(row)
    return sections, remarks


def _rows(path: Path, sections: dict[str, _Rows], name: str, count: int) -> _Rows:
    if name not in sections:
        raise InputError(f"{path}: no section [{name}], which this Morphologika file needs")
    if len(sections[name][1]) != count:
        raise InputError(f"{path}: [{name}] needs {count} rows, and has {len(sections[name][1])}")
    return sections[name]


def _count(path: Path, sections: dict[str, _Rows], name: str) -> int:
    (line,), (row,) = _rows(path, sections, name, 1)
    if not re.fullmatch("0*[1-9][0-9]{0,11}", row):
        raise InputError(f"{path}, line {line}: [{name}] needs a whole number, not {quote(row)}")
    return int(row)


def _words(row: str) -> list[str]:
    return [word.strip() for word in re.split(r"[\t;]+" if re.search(r"[\t;]", row) else r",? +", row)]


def _labels(path: Path, sections: dict[str, _Rows], count: int) -> dict[str, list[str]]:
    titles = [word for row in sections.get("labels", ([], []))[1] for word in _words(row)]
    if not titles or "labelvalues" not in sections:
        return {}
    table = []
    for line, row in zip(*_rows(path, sections, "labelvalues", count), strict=True):
        table.append(_words(row) if titles[1:] else [row])
        if len(table[-1]) != len(titles):
            raise InputError(f"{path}, line {line}: {len(table[-1])} values for {len(titles)} labels")
    return dict(zip(titles, map(list, zip(*table, strict=True)), strict=True))


def _groups(path: Path, sections: dict[str, _Rows], count: int) -> dict[str, list[str]]:
    """``males 3 females 2`` says that the first three specimens are males."""
    if not (text := " ".join(sections.get("groups", ([], []))[1])):
        return {}
    runs = [(name, int(size)) for name, size in re.findall(r"(\S+)\s+([0-9]{1,12})(?!\S)", text)]
    if sum(size for _, size in runs) != count or 2 * len(runs) != len(text.split()):
        raise InputError(f"{path}: [groups] needs pairs of a name and a count, for {count} specimens in all")
    return {"group": [name for name, size in runs for _ in range(size)]}
