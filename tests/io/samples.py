"""Small synthetic files of each format, and the ways in which users save them again."""

import json
import re

import numpy as np

#: Two specimens of four landmarks.
POINTS = np.array(
    [
        [[1.5, 2.25, 0.5], [7.5, 2.5, 1.5], [6.25, 9.5, 3.5], [2.5, 8.75, 7.25]],
        [[1.25, 2.5, 0.75], [8.5, 1.5, 1.25], [6.5, 9.25, 3.25], [2.75, 7.5, 6.5]],
    ]
)


def rows(values, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in np.asarray(values).tolist())


def tps(specimens, tail=""):
    key = "LM3" if np.shape(specimens[0])[1] == 3 else "LM"
    return "".join(f"{key}={len(x)}\n{rows(x)}{tail}ID=s{i}\n" for i, x in enumerate(specimens))


def nts(specimens, side="L", tail=""):
    n, k, m = np.shape(specimens)
    labels = [f"s{i}" for i in range(n)]
    form = {"B": "{0}\n{1}", "E": "{1}{0}\n"}.get(side, "{1}")
    body = "".join(form.format(label, rows(x)) for label, x in zip(labels, specimens, strict=True))
    top = f'" 2 wings\n1 {n}{side} {k * m} 1 -777{tail}\n' + (" ".join(labels) + "\n") * (side == "L")
    return top + body.replace("nan", "-777")


def morphologika(specimens, extra=""):
    n, k, m = np.shape(specimens)
    names = "".join(f"s{i}\n" for i in range(n))
    body = "".join(f"'#{i}\n{rows(x)}" for i, x in enumerate(specimens))
    return (
        f"[individuals]\n{n}\n[landmarks]\n{k}\n[dimensions]\n{m}\n[names]\n{names}{extra}[rawpoints]\n{body}"
    )


def pts(points, order=None):
    order = range(len(points)) if order is None else order
    return f"Version 1.0\n{len(points)}\n" + "".join(f"S{j:03} {rows([points[j]])}" for j in order)


def fcsv(points, system="LPS", labels=("F-1", "F-2", "F-3", "F-4"), tail=""):
    header = (
        f"# Markups fiducial file version = 4.11\n# CoordinateSystem = {system}\n"
        "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
    )
    cells = zip(np.asarray(points).tolist(), labels, strict=True)
    return header + "".join(f"node,{x},{y},{z},0,0,0,1,1,1,0,{name},,{tail}\n" for (x, y, z), name in cells)


def markups(points, **settings):
    controls = [{"label": f"F-{i}", "position": x} for i, x in enumerate(np.asarray(points).tolist(), 1)]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": controls} | settings
    return json.dumps({"markups": [markup]}, indent=1)


AXES = ",".join(f"{axis}{number}" for number in range(1, 5) for axis in "xyz")
WIDE = f"id,sex,{AXES}\n" + "".join(f"s{i},f,{rows([x.ravel()], ',')}" for i, x in enumerate(POINTS))
LONG = "specimen,landmark,x,y,z\n" + "".join(
    f"s{i},{j + 1},{rows([point], ',')}" for i, x in enumerate(POINTS) for j, point in enumerate(x)
)
FRAMES = f"frame,time,{AXES}\n" + "".join(
    f"{i},{i / 25},{rows([x.ravel()], ',')}" for i, x in enumerate(POINTS)
)
BVH = """HIERARCHY
ROOT hip
{
  OFFSET 5 5 5
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  JOINT left knee
  {
    OFFSET 0 2 0
    CHANNELS 3 Zrotation Xrotation Yrotation
    JOINT foot
    {
      OFFSET 0 1 0
      CHANNELS 3 Zrotation Xrotation Yrotation
      End Site
      {
        OFFSET 0 0 1
      }
    }
  }
  JOINT head
  {
    OFFSET 0 0 3
    CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
    End Site
    {
      OFFSET 0 0 1
    }
  }
}
MOTION
Frames: 2
Frame Time: 0.04
0 0 0 0 0 0 0 0 0 0 0 0 0 0 3 0 0 0
1.5 0 0 90 0 0 90 90 0 0 0 0 4 0 0 0 0 0
"""


def decimal_commas(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text)


ANY_TEXT = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no last newline": str.rstrip,
}
ANY_CASE = ANY_TEXT | {"lower": str.lower, "upper": str.upper}
JSON = ANY_TEXT | {"lower": str.lower}
SPACED = ANY_CASE | {
    "tabs": lambda text: text.replace(" ", "\t"),
    "commas": lambda text: re.sub(r"(?<=\d)[ \t](?=[-\d])", ",", text),
    "decimal commas": decimal_commas,
    "semicolons and decimal commas": lambda text: decimal_commas(re.sub(r"(?<=\d)[ \t](?=[-\d])", ";", text)),
    "title": lambda text: "Wings of 2024\n" + text,
}
DELIMITED = ANY_CASE | {
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "padded": lambda text: text.replace(",", " , "),
    "semicolons and decimal commas": lambda text: decimal_commas(text.replace(",", ";")),
    "tabs and decimal commas": lambda text: decimal_commas(text.replace(",", "\t")),
}
TABULAR = DELIMITED | {
    "spaces": lambda text: text.replace(",", "  "),
    "spaces and decimal commas": lambda text: decimal_commas(text.replace(",", " ")),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.([\de-]+)", r'"\1,\2"', text),
    "title": lambda text: "Measured in 2024,,,\n,,,\n" + text,
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "empty first column": lambda text: "," + text.replace("\n", "\n,"),
}
