"""The paper's ablation tables, as named rows of settings."""

from typing import Any

from ..datasets import MotionSet
from ..errors import InputError
from ..nn import DML_VARIANTS, GTL_VARIANTS
from .recipe import TRAJECTORY, Recipe, default_recipe

_Rows = dict[str, dict[str, Any]]

_CLINICAL: dict[str, Any] = {"num_frames": 32, "input_norm": True, "gtl_spread": 0.0, "head": "clinical"}
_POOLED = _CLINICAL | {"head": "pooled"}
_ANNEALED = _POOLED | {"learning_rate": 3e-3, "cosine": True, "label_smoothing": 0.1}
_DIFFERENCES = _ANNEALED | {"rotation": 0.15, "differences": True}

#: What the study "select" chooses from.
CANDIDATES: _Rows = {
    "clinical": _CLINICAL,
    "clinical, template": _CLINICAL | {"reference": "template"},
    "clinical, ladder": _CLINICAL | {"tangent": "ladder"},
    "pooled": _POOLED,
    "pooled, template": _POOLED | {"reference": "template"},
    "pooled, ladder": _POOLED | {"tangent": "ladder"},
    "pooled, turned": _POOLED | {"rotation": 0.15},
    "pooled, annealed": _ANNEALED,
    "pooled, annealed, turned, differences": _DIFFERENCES,
    "pooled, annealed, turned, differences, template": _DIFFERENCES | {"reference": "template"},
    "pooled, annealed, compressed": _ANNEALED | {"compress": True},
}
#: The candidate with the best validation accuracy on UI-PRMD.
RECOMMENDED = CANDIDATES["pooled, annealed, compressed"]


def _rows(name: str, base: Recipe) -> _Rows:
    match name:
        case "components":  # Tables 4 and 8
            return {
                "baseline": {"gtl": None, "tangent": None, "dml": None, "reference": 0, "space": "pre-shape"},
                "GTL": {"tangent": "log", "dml": None},
                "GTL + PT": {"tangent": "ladder", "dml": None},
                "GTL + DML": {"tangent": "log"},
            }
        case "gtl":  # Table 5
            return {gtl: {"gtl": gtl, "dml": None} for gtl in GTL_VARIANTS}
        case "dml":  # Table 6
            return {dml: {"dml": dml} for dml in DML_VARIANTS}
        case "gtl-dml":  # Tables 11 and 12
            return {f"{gtl}, {dml}": {"gtl": gtl, "dml": dml} for gtl in GTL_VARIANTS for dml in DML_VARIANTS}
        case "order":  # Table 9
            return {
                "transformation, no log map": {"tangent": None, "dml": None},
                "log map, then transformation": {"order": "log-first", "dml": None},
                "transformation, then log map": {"order": "gtl-first", "dml": None},
            }
        case "reference":  # Table 7
            frames = sorted({max(0, tenth * base.num_frames // 10 - 1) for tenth in range(10)})
            return {
                f"frame {frame + 1}, {label}": {"reference": frame, **change}
                for frame in frames
                for label, change in (("without DML", {"dml": None}), ("with DML", {}))
            }
        case "select":
            return CANDIDATES
        case "recommended":
            return {"recommended": RECOMMENDED}
    raise InputError(f"unknown study {name!r}")


def study(name: str, data: MotionSet, model: str = "e2e-gnet", **settings: Any) -> dict[str, Recipe]:
    """The rows of one study, for `Sweep.run`. ``settings`` change the recipe that the rows start from."""
    if name == TRAJECTORY:
        return {"trajectory classifier": default_recipe(data, TRAJECTORY)}
    base = default_recipe(data, model, **settings)
    if name == "single":
        return {model: base}
    if model != "e2e-gnet":
        raise InputError(f"the study {name!r} is for e2e-gnet: use 'single' for {model}")
    rows = _rows(name, base)
    if name in ("select", "recommended"):  # these rows are only defaults, where the others are the point
        rows = {row: change | settings for row, change in rows.items()}
    return {row: base.with_settings(**change) for row, change in rows.items()}
