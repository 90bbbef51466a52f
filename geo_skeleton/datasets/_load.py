"""Recognise a layout and hand it to its reader."""

import re
from pathlib import Path

from ..errors import InputError
from ..io import StrPath
from ._motions import MotionSet
from ._own import from_sequences
from ._readers import egcn, ehe, folder, fpha, kimore, msr, npz, ntu_rgbd, ui_prmd
from ._readers.files import walk
from ._readers.recording import check_second_body, common_joints, read
from ._synthetic import synthetic_exercises

_LAYOUTS: dict[str, re.Pattern[str]] = {
    "UI-PRMD": ui_prmd.NAME,
    "MSR Action3D": msr.NAME,
    "NTU RGB+D": ntu_rgbd.NAME,
    "KIMORE repetitions": kimore.EGCN_NAME,
    "KIMORE recordings": kimore.NAME,
    "EHE": ehe.NAME,
    "FPHA": fpha.NAME,
    "EGCN arrays": egcn.NAME,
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
    columns: str | None = None,
    progress: bool = False,
) -> MotionSet:
    """Load a folder or file, recognising its layout. With no path, the synthetic exercises.

    Args:
        labels: the table of a folder of recordings; by default, the folder's ``labels.csv``.
        selection: EGCN's list of the UI-PRMD or KIMORE repetitions to keep.
        scores: a table of clinical scores, by subject or by file.
        ntu: 60 or 120; by default, whichever the files belong to.
        second_body: for NTU recordings of one actor, "zeros" (the default) or a "copy" of the actor.
        columns: what each joint's columns hold, such as "x,y,confidence", in tables that do not say.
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
    table = table or next((f for f in files if folder.TABLE.fullmatch(f.name) and f.parent == root), None)
    layout = None if root is None or not root.is_dir() else _OWN if table else _recognise(root, files)
    for option, value in zip(_OPTIONS, (labels, selection, ntu, second_body), strict=True):
        if value is not None and layout not in _OPTIONS[option]:
            raise InputError(f"the option {option} is only for {' or '.join(_OPTIONS[option])}")

    if root is None:
        data = synthetic_exercises()
    elif layout is None:
        data = _load_file(root, columns)
    else:
        data = {
            "UI-PRMD": lambda: ui_prmd.load(root, files, selection=kept, progress=progress),
            "MSR Action3D": lambda: msr.load(root, files),
            "NTU RGB+D": lambda: ntu_rgbd.load(root, files, ntu=ntu, second_body=second_body or "zeros"),
            "KIMORE repetitions": lambda: kimore.load_repetitions(root, files, selection=kept),
            "KIMORE recordings": lambda: kimore.load_recordings(root, files),
            "EHE": lambda: ehe.load(files),
            "FPHA": lambda: fpha.load(root, files),
            "EGCN arrays": lambda: egcn.load(root, [f for f in files if egcn.NAME.fullmatch(f.name)]),
            _OWN: lambda: folder.load(root, files, table, columns=columns, progress=progress),
        }[layout]()
    return data if scored is None else folder.with_scores(data, scored)


def _recognise(root: Path, files: list[Path]) -> str:
    names = [file.name for file in files]
    found = [layout for layout, pattern in _LAYOUTS.items() if any(map(pattern.fullmatch, names))]
    if len(found) > 1:
        raise InputError(f"{root}: holds {' and '.join(found)}; give the folder of one of them")
    # KIMORE's files get their labels from the folders of its download.
    if found == ["KIMORE recordings"] and not any(
        kimore.PLACE.search(f.absolute().as_posix()) for f in files
    ):
        return _OWN
    return found[0] if found else _OWN


def _load_file(path: Path, columns: str | None) -> MotionSet:
    if path.suffix.lower() == ".npy" and egcn.is_egcn(path):
        return egcn.load(path, [path])
    if path.suffix.lower() in (".npy", ".npz"):
        return npz.load(path)
    if folder.TABLE.fullmatch(path.name):
        return load(path.parent, labels=path, columns=columns)
    sequences, skeleton, _ = common_joints([read(path, columns=columns)])
    return from_sequences(sequences, name=path.name, names=[path.name], skeleton=skeleton)
