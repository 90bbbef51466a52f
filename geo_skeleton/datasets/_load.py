"""Recognise a layout and hand it to its reader."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, check_choice
from ..io import StrPath, stated_columns
from ._motions import MotionSet
from ._readers import egcn, ehe, folder, fpha, kimore, msr, npz, ntu_rgbd, ui_prmd
from ._readers.files import walk
from ._synthetic import synthetic_exercises

_OWN = "a folder of recordings"
#: For each layout, the file name that gives it away, its reader, and the options that the reader takes.
_LAYOUTS: dict[str, tuple[Any, Any, tuple[str, ...]]] = {
    "UI-PRMD": (ui_prmd.NAME, ui_prmd.load, ("selection", "progress")),
    "MSR Action3D": (msr.NAME, msr.load, ()),
    "NTU RGB+D": (ntu_rgbd.NAME, ntu_rgbd.load, ("ntu", "second_body")),
    "KIMORE repetitions": (kimore.EGCN_NAME, kimore.load_repetitions, ("selection",)),
    "KIMORE recordings": (kimore.NAME, kimore.load_recordings, ()),
    "EHE": (ehe.NAME, ehe.load, ()),
    "FPHA": (fpha.NAME, fpha.load, ()),
    "EGCN arrays": (egcn.NAME, egcn.load, ()),
    _OWN: (None, folder.load, ("labels", "columns", "joint_names", "progress")),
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
    joint_names: Sequence[str] | None = None,
    reading: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> MotionSet:
    """Load a folder or file, recognising its layout. With no path, the synthetic exercises.

    Args:
        labels: the table of a folder of recordings; by default, the folder's ``labels.csv``.
        selection: EGCN's list of the UI-PRMD or KIMORE repetitions to keep.
        scores: a table of clinical scores, by subject or by file.
        ntu: 60 or 120; by default, whichever the files belong to.
        second_body: for NTU recordings of one actor, "zeros" (the default) or a "copy" of the actor.
        columns: the layout, such as "x,y,confidence", of tables that do not name their axes.
        joint_names: the joints to keep, in order, where files name theirs; by default, those that all see.
        reading: the ``reading`` of another set or of a checkpoint, for options that apply and are not given.
        progress: show a bar on a terminal.
    """
    check_choice("ntu", ntu, (None, 60, 120))
    root, table, kept, scored = (None if p is None else Path(p) for p in (path, labels, selection, scores))
    for given in (root, table, kept, scored):
        if given is not None and not given.exists():
            raise InputError(f"{given}: no such file or folder")
    if root is not None and root.is_file() and folder.TABLE.fullmatch(root.name):
        root, table = root.parent, table or root
    options: dict[str, Any] = {"labels": table, "selection": kept, "ntu": ntu, "second_body": second_body}
    options |= {"columns": stated_columns(columns), "joint_names": joint_names}

    def only(*accepted: str) -> dict[str, Any]:
        for option in [key for key, value in options.items() if value is not None and key not in accepted]:
            takers = [layout for layout, (*_, taken) in _LAYOUTS.items() if option in taken]
            raise InputError(f"the option {option} is only for {' or '.join(takers)}")
        defaults = {**(reading or {}), "progress": progress}
        return {key: options.get(key) or defaults.get(key) for key in accepted}

    if root is None:
        data = synthetic_exercises(**only())
    elif root.is_dir():
        files = walk(root)
        _, reader, accepted = _LAYOUTS[_OWN if table else _recognise(root, files)]
        data = reader(root, files, **only(*accepted))
    elif root.suffix.lower() == ".npy" and egcn.is_egcn(root):
        data = egcn.load(root, [root], **only())
    elif root.suffix.lower() in (".npy", ".npz"):
        data = npz.load(root, **only())
    else:
        data = folder.load(root, [root], **only("columns", "joint_names"))
    return data if scored is None else folder.with_scores(data, scored)


def _recognise(root: Path, files: list[Path]) -> str:
    if folder.find_table(root, files):
        return _OWN
    names = [file.name for file in files]
    found = [layout for layout, (name, *_) in _LAYOUTS.items() if name and any(map(name.fullmatch, names))]
    if len(found) > 1:
        raise InputError(f"{root}: holds {' and '.join(found)}; give the folder of one of them")
    # KIMORE's files get their labels from the folders of its download.
    if found == ["KIMORE recordings"] and not any(map(kimore.place_of, files)):
        return _OWN
    return found[0] if found else _OWN
