"""The arguments of `peakzoom smooth` and `peakzoom curvature`."""

import math
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import suppress
from pathlib import Path

from peakzoom.cli.options import add_output_option, add_table_options, build_path_parser


def add_smooth_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--x", metavar="A[,B]", help="the position (default: the first column of several)")
    add("--y", metavar="A[,B]", help="the columns to smooth (default: all other numbers)")
    add(
        "--method",
        choices=["diffusion", "loess"],
        help="default: diffusion, or loess with --span or several x columns",
    )
    add("--bandwidth", type=float, help="diffusion: the Gaussian sigma in the units of x")
    add("--boundary", choices=["reflect", "fixed", "periodic"], help="diffusion: the ends")
    add("--span", type=float, help="loess: the fraction of the points in each local fit")
    parser.epilog = "A bandwidth or span that is not given is chosen by cross-validation."
    add_output_option(parser)
    add_table_options(parser)


def add_curvature_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--x", metavar="COLUMN", help="default: the column named x, or the first of numbers")
    add("--y", metavar="COLUMN", help="default: the column named y, or the second of numbers")
    add("--bandwidth", type=float, help="in units of length (default: chosen from the data)")
    ends = parser.add_mutually_exclusive_group().add_argument
    ends("--open", dest="closed", action="store_const", const=False, help="do not join the ends")
    ends("--closed", action="store_const", const=True, help="join the ends however far apart")
    add("--by", metavar="A[,B]", help="the column that identifies each of several outlines")
    add("--group", metavar="COLUMN", help="test where these groups differ; for images, 'directory'")
    add("--normalize-size", action="store_true", help="compare at equal length")
    table_path = build_path_parser(".csv", ".tsv", ".xlsx")
    add("--profiles", type=table_path, metavar="FILE", help="write the aligned group means here")
    add("--level", type=float, help="images: the grey value to trace (default: chosen)")
    add(
        "--pixel-size",
        type=_parse_pixel_size,
        default=(1.0,),
        metavar="W[,H]",
        help="the length of one pixel, or of one unit of x and y",
    )
    add_output_option(parser)
    add_table_options(parser)
    add("more_files", nargs="*", type=Path, metavar="IMAGE", help="further images")
    parser.epilog = "FILE may also be a mask or grey image, such as a .png or .tif file."


def _parse_pixel_size(text: str) -> tuple[float, ...]:
    with suppress(ValueError):
        sizes = tuple(map(float, text.split(",")))
        if len(sizes) <= 2 and all(0 < size < math.inf for size in sizes):
            return sizes
    raise ArgumentTypeError(f"expected one or two positive numbers, got {text!r}")
