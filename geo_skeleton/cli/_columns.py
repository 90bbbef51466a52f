"""The ``--columns`` option, which every command that reads tables has."""

import argparse


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--columns",
        metavar="x,y,z",
        help="the layout of a table whose header does not name x and y: the columns of one point, after "
        "any that a row has once, such as x,y or frame,x,y,confidence or time,x,y,z,qw,qx,qy,qz; "
        "skip stands for any other column",
    )
