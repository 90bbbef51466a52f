"""Recognise a layout and hand it to its reader."""

import re
from pathlib import Path

from ..errors import InputError
from ..io import StrPath
from . import _egcn, _ehe, _folder, _fpha, _kimore, _msr, _npz, _ntu, _ui_prmd
from ._files import walk
from ._motions import MotionSet
from ._own import from_sequences
from ._recording import check_second_body, common_joints, read
from ._synthetic import synthetic_exercises

_LAYOUTS: dict[str, re.Pattern[str]] = {
    "UI-PRMD": _ui_prmd.NAME,
    "MSR Action3D": _msr.NAME,
    "NTU RGB+D": _ntu.NAME,
    "KIMORE repetitions": _kimore.EGCN_NAME,
    "KIMORE recordings": _kimore.NAME,
    "EHE": _ehe.NAME,
    "FPHA": _fpha.NAME,
    "EGCN arrays": _egcn.NAME,
}
_OWN = "a folder of recordings"
_OPTIONS = {
    "labels": (_OWN,),
    "selection": ("UI-PRMD", "KIMORE repetitions"),
    "ntu": ("NTU RGB+D",),
    "second_body": ("NTU RGB+D",),
}


def load(
    path: StrPath | None = None,
    *,
    labels: StrPath | None = None,
    selection: StrPath | None = None,
    scores: StrPath | None = None,
    ntu: int | None = None,
    second_body: str | None = None,
    progress: bool = False,
) -> MotionSet:
    """Load a folder or file, recognising its layout. With no path, the synthetic exercises.

    Args:
        labels: the table of a folder of recordings; by default, the folder's ``labels.csv``.
        selection: EGCN's list of the UI-PRMD or KIMORE repetitions to keep.
        scores: a table of clinical scores, by subject or by file.
        ntu: 60 or 120; by default, whichever the files belong to.
        second_body: for NTU recordings of one actor, "zeros" (the default) or a "copy" of the actor.
        progress: show a bar on a terminal.
    """
    check_second_body(second_body)
    if ntu not in (None, 60, 120):
        raise InputError(f"ntu must be 60 or 120, got {ntu!r}")
    root, table, kept, scored = (None if p is None else Path(p) for p in (path, labels, selection, scores))
    for given in (root, table, kept, scored):
        if given is not None and not given.exists():
            raise InputError(f"{given}: no such file or folder")

    files = walk(root) if root is not None and root.is_dir() else []
    table = table or next((f for f in files if _folder.TABLE.fullmatch(f.name) and f.parent == root), None)
    layout = None if root is None or not root.is_dir() else _OWN if table else _recognise(root, files)
    for option, value in zip(_OPTIONS, (labels, selection, ntu, second_body), strict=True):
        if value is not None and layout not in _OPTIONS[option]:
            raise InputError(f"the option {option} is only for {' or '.join(_OPTIONS[option])}")

    if root is None:
        data = synthetic_exercises()
    elif layout is None:
        data = _load_file(root)
    else:
        data = {
            "UI-PRMD": lambda: _ui_prmd.load(root, files, selection=kept, progress=progress),
            "MSR Action3D": lambda: _msr.load(root, files),
            "NTU RGB+D": lambda: _ntu.load(root, files, ntu=ntu, second_body=second_body or "zeros"),
            "KIMORE repetitions": lambda: _kimore.load_repetitions(root, files, selection=kept),
            "KIMORE recordings": lambda: _kimore.load_recordings(root, files),
            "EHE": lambda: _ehe.load(files),
            "FPHA": lambda: _fpha.load(root, files),
            "EGCN arrays": lambda: _egcn.load(root, [f for f in files if _egcn.NAME.fullmatch(f.name)]),
            _OWN: lambda: _folder.load(root, files, table, progress=progress),
        }[layout]()
    return data if scored is None else _folder.with_scores(data, scored)


def _recognise(folder: Path, files: list[Path]) -> str:
    names = [file.name for file in files]
    found = [layout for layout, pattern in _LAYOUTS.items() if any(map(pattern.fullmatch, names))]
    if len(found) > 1:
        raise InputError(f"{folder}: holds {' and '.join(found)}; give the folder of one of them")
    # KIMORE's files get their labels from the folders of its download.
    if found == ["KIMORE recordings"] and not any(
        _kimore.PLACE.search(f.absolute().as_posix()) for f in files
    ):
        return _OWN
    return found[0] if found else _OWN


def _load_file(path: Path) -> MotionSet:
    if path.suffix.lower() == ".npy" and _egcn.is_egcn(path):
        return _egcn.load(path, [path])
    if path.suffix.lower() in (".npy", ".npz"):
        return _npz.load(path)
    if _folder.TABLE.fullmatch(path.name):
        return load(path.parent, labels=path)
    sequences, skeleton, _ = common_joints([read(path)])
    return from_sequences(sequences, name=path.name, names=[path.name], skeleton=skeleton)
