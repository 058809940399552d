"""The outline of Problem 25: a corpus callosum from the ICBM152 template, or the user's own.

The ICBM152 2009a template is Copyright (C) 1993-2004 Louis Collins, McConnell Brain Imaging
Centre, Montreal Neurological Institute, McGill University (Fonov et al. 2011). nilearn ships it.
"""

from pathlib import Path

import numpy as np
import pandas as pd
lazy from nilearn.datasets import load_mni152_wm_template

from peakzoom.checks import Array
from peakzoom.experiments.diffusion.tracings import pixel_edges, trace_contour
from peakzoom.tables.outline import read_outline

# The window of the midsagittal plane in millimetres: back to front, and bottom to top.
WINDOW = np.array([[-55, 45], [-15, 45]])
LEVEL = 0.5


def load(path: str | Path | None = None, digest: str | None = None) -> pd.DataFrame:
    """Return the outline in a user's file, which has no reference, or else the template's.

    The workflow passes the file's `digest` only so that an edit reruns the step.
    """
    if path is None:
        return load_corpus_callosum()
    return _build_table("outline", read_outline(Path(path).expanduser()))


def load_corpus_callosum() -> pd.DataFrame:
    """Return the pixel staircase as the `outline`, and the sub-pixel contour as its `reference`."""
    template = load_mni152_wm_template(resolution=1)
    origin = template.affine[:3, 3].astype(int)
    rows, columns = (slice(low, high + 1) for low, high in WINDOW - origin[1:, None])
    white_matter = np.asarray(template.dataobj[-origin[0], rows, columns])
    return pd.concat(
        [
            _build_table("outline", WINDOW[:, 0] + pixel_edges(white_matter > LEVEL)),
            _build_table("reference", WINDOW[:, 0] + trace_contour(white_matter, LEVEL)),
        ]
    )


def select_points(outlines: pd.DataFrame, role: str) -> Array:
    return outlines.loc[outlines["role"] == role, ["x", "y"]].to_numpy(dtype=float)


def _build_table(role: str, points: Array) -> pd.DataFrame:
    return pd.DataFrame({"role": role, "x": points[:, 0], "y": points[:, 1]})
