"""The outlines that `peakzoom curvature` reads from a table or from images."""

from argparse import Namespace
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
lazy from PIL import Image

from peakzoom.checks import Array
from peakzoom.cli.files import (
    format_column_names,
    open_table,
    print_diagnostic,
    resolve_column,
    resolve_columns,
)
from peakzoom.tables.outline import find_outline_columns
from peakzoom.tables.table import Table
lazy from peakzoom.outlines.tracing import trace_outline

IMAGE_SUFFIXES = (".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp", ".gif", ".pgm", ".pbm")
MAX_PIXELS = 50_000_000


class Outlines(NamedTuple):
    """All `points`; each outline's `rows` among them and its group; the columns that label them."""

    points: Array
    rows: dict[str, NDArray[np.intp]]
    groups: list[str] | None
    label_columns: list[tuple[str, list[str]]]
    from_images: bool = False


def read_outlines(arguments: Namespace) -> Outlines:
    paths = list(dict.fromkeys([arguments.file, *arguments.more_files]))
    tables = [path for path in paths if path.suffix.lower() not in IMAGE_SUFFIXES]
    if tables and len(paths) > 1:
        raise ValueError(f"{tables[0]} is not an image. Give one table, or any number of images.")
    unused = ("level",) if tables else ("x", "y", "by")
    for name in unused:
        if getattr(arguments, name) is not None:
            raise ValueError(f"--{name} does not apply to {'a table' if tables else 'an image'}.")
    return _read_table(arguments) if tables else _read_images(paths, arguments)


def _read_images(paths: list[Path], arguments: Namespace) -> Outlines:
    if arguments.group not in (None, "directory"):
        raise ValueError("images can only be grouped by their directories: use --group directory.")
    traced = []
    for path in paths:
        try:
            image = _read_image(path)
            traced.append(
                trace_outline(image, level=arguments.level, pixel_size=arguments.pixel_size)
            )
        except (ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise ValueError(f"{path}: {error}") from None
    names, counts = [str(path) for path in paths], [len(points) for points in traced]
    groups = [path.absolute().parent.name for path in paths] if arguments.group else None
    columns = [("file", names)] * (len(paths) > 1) + ([("directory", groups)] if groups else [])
    return Outlines(
        np.concatenate(traced),
        dict(zip(names, np.split(np.arange(sum(counts)), np.cumsum(counts)[:-1]), strict=True)),
        groups,
        [(name, np.repeat(labels, counts).tolist()) for name, labels in columns],
        from_images=True,
    )


def _read_image(path: Path) -> Array:
    """Return grey values. Transparent pixels take the extreme that contrasts with the others."""
    with Image.open(path) as image:
        if image.width * image.height > MAX_PIXELS:
            raise ValueError(f"the limit is {MAX_PIXELS:,} pixels, got {image.size}")
        if getattr(image, "n_frames", 1) > 1:
            raise ValueError("the file holds several images; save one slice to a file")
        if image.mode.startswith(("I", "F")):
            return np.asarray(image, dtype=float)
        grey, alpha = np.asarray(image.convert("RGBA").convert("LA"), dtype=float).transpose(
            2, 0, 1
        )
    background = 0 if (grey * alpha).sum() > 127 * alpha.sum() else 255
    return background + (grey - background) * alpha / 255


def _read_table(arguments: Namespace) -> Outlines:
    if (arguments.x is None) != (arguments.y is None):
        raise ValueError("give both --x and --y, or neither.")
    if arguments.group and not arguments.by:
        raise ValueError("--group needs --by, the column that identifies each outline.")
    table = open_table(arguments)
    by = resolve_columns(table, arguments.by) if arguments.by else []
    group = [resolve_column(table, arguments.group)] if arguments.group else []
    labels = {j: [normalize("NFC", cell).strip() for cell in table.labels(j)] for j in by + group}
    for j, cells in labels.items():
        table.require_values([j], np.array([[not cell] for cell in cells]))
    if arguments.x is not None:
        columns = [resolve_column(table, arguments.x), resolve_column(table, arguments.y)]
    elif set(columns := find_outline_columns(table)) & set(labels):
        columns = [j for j in table.find_numeric_columns() if j not in labels]
    if len(set(columns) - set(labels)) != 2:
        raise ValueError("--x and --y must name two different columns of coordinates.")
    points = table.matrix(columns)
    if not by:
        _reject_stacked_outlines(table, points, columns)
    points *= arguments.pixel_size
    print_diagnostic(f"Coordinates: {format_column_names(table, columns)}.")

    rows: dict[str, list[int]] = {} if by else {str(arguments.file): list(range(len(table)))}
    for row, key in enumerate(zip(*(labels[j] for j in by), strict=True)):
        rows.setdefault(", ".join(key), []).append(row)
    groups = []
    for name, members in rows.items() if group else ():
        first, *others = sorted({labels[group[0]][row] for row in members})
        if others:
            raise ValueError(
                f"outline {name!r} is in groups {first!r} and {others[0]!r}. If identifiers repeat "
                f"between groups, use --by {arguments.group},{arguments.by}."
            )
        groups.append(first)
    label_columns = [(table.names[j], cells) for j, cells in labels.items()]
    indices = {name: np.array(members) for name, members in rows.items()}
    return Outlines(points, indices, groups or None, label_columns)


def _reject_stacked_outlines(table: Table, points: Array, columns: list[int]) -> None:
    """Raise if a column splits the rows into curves that do not continue each other."""
    for j in range(len(table.names)):
        if j in columns and (points[:, columns.index(j)] % 1).any():
            continue
        cells = np.array(table.labels(j))
        starts = np.flatnonzero(cells[1:] != cells[:-1]) + 1
        if len(set(cells)) != len(starts) + 1 or not 0 < len(starts) < len(cells) / 5:
            continue
        # A coordinate column that is constant in blocks is an identifier that was taken for x.
        path = points @ [1, 1j]
        steps, blocks = np.abs(np.diff(path)), np.split(path, starts)
        longest = np.delete(steps, starts - 1).max()
        loops = [abs(b[-1] - b[0]) <= 2 * longest < np.abs(np.diff(b)).sum() / 2 for b in blocks]
        if j in columns[:1] or all(loops) or np.median(steps[starts - 1]) > 2 * longest:
            raise ValueError(
                f"{table.source} holds {len(blocks):,} outlines, one for each value of column "
                f"{table.names[j]!r}. Separate them with --by {table.names[j]!r}."
            )
