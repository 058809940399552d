"""Commands and the table reader, each in a new process."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import Case

import peakzoom as pz
from peakzoom.tables.writer import write_table

PEAKZOOM = [sys.executable, "-m", "peakzoom"]

STATSMODELS_LOCATE = """
import sys, numpy as np, pandas as pd, statsmodels.formula.api as smf
b = smf.ols("z ~ x + y + I(x * x) + I(y * y) + I(x * y)", pd.read_csv(sys.argv[1])).fit().params
*slope, xx, yy, xy = b.values[1:]
print(*np.linalg.solve([[-2 * xx, -xy], [-xy, -2 * yy]], slope))
"""
SCIPY_SMOOTH = """
import sys, pandas as pd
from scipy.ndimage import gaussian_filter1d
table = pd.read_csv(sys.argv[1])
table["y_smoothed"] = gaussian_filter1d(table.y, 20, truncate=8)
table.to_csv(sys.argv[2], index=False)
"""
OUR_READ = "import sys, peakzoom as pz; print(*pz.read_table(sys.argv[1]).matrix('xyz').sum(0))"
PANDAS_READ = "import sys, pandas as pd; print(*pd.{}.sum())"


def run_command(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout


def run_script(code, *arguments):
    return np.array(run_command(sys.executable, "-c", code, *arguments).split(), dtype=float)


def write_hill(path, n):
    rng = np.random.default_rng(n)
    x, y = rng.uniform(0, 10, (2, n)).round(4)
    z = rng.normal(50 - (x - 4) ** 2 - (y - 6) ** 2, 0.5).round(3)
    write_table(path, [("x", x), ("y", y), ("z", z)])
    return path


def build_read_case(name, path, pandas_call):
    comparator = PANDAS_READ.format(pandas_call)
    return Case(
        name,
        lambda: run_script(OUR_READ, path),
        {"pandas": lambda: run_script(comparator, path)},
        1e-4,
    )


def build_locate_case(path, n):
    def ours():
        return json.loads(run_command(*PEAKZOOM, "locate", path, "--response", "z", "--json"))[
            "location"
        ]

    comparators = {"pandas + statsmodels": lambda: run_script(STATSMODELS_LOCATE, path)}
    return Case(
        f"`locate`, {n:,} rows", ours, comparators, 0.1, note="the comparator fits one quadratic"
    )


def build_smooth_case(directory, n):
    source, target = directory / "signal.csv", directory / "smoothed.csv"
    write_table(source, [("x", np.arange(n)), ("y", np.random.default_rng(0).random(n).round(4))])

    def last_value(*command):
        run_command(*command)
        return float(target.read_bytes().rpartition(b",")[2])

    return Case(
        f"`smooth`, {n:,} rows",
        lambda: last_value(*PEAKZOOM, "smooth", source, "--bandwidth", 20, "-o", target),
        {"pandas + SciPy": lambda: last_value(sys.executable, "-c", SCIPY_SMOOTH, source, target)},
        0.01,
    )


def cases():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        yield Case("`--help`", lambda: run_command(*PEAKZOOM, "--help"))

        plan = ["--factor", "x=0:10", "--factor", "y=0:10", "--budget", 120, "--seed", 0]
        yield Case(
            "`plan`, 120 runs", lambda: run_command(*PEAKZOOM, "plan", directory / "study", *plan)
        )
        study = pz.Study.open(directory / "study")
        noise = np.random.default_rng(0)
        study.run(lambda x: -np.sum((x - 4) ** 2) + noise.normal())
        study.save(directory / "study")
        yield Case(
            "`next`, result and plot", lambda: run_command(*PEAKZOOM, "next", directory / "study")
        )

        large = write_hill(directory / "large.csv", 1_000_000)
        yield build_locate_case(write_hill(directory / "small.csv", 20), 20)
        yield build_locate_case(large, 1_000_000)
        yield build_smooth_case(directory, 200_000)

        angle = np.linspace(0, 2 * np.pi, 200)
        outline = directory / "outline.data"
        np.savetxt(outline, np.round([40 * np.cos(angle), 20 * np.sin(angle)]).T)
        yield Case("`curvature`, 200 rows", lambda: run_command(*PEAKZOOM, "curvature", outline))

        yield build_read_case("read 1,000,000 CSV rows", large, "read_csv(sys.argv[1])")
        workbook = write_hill(directory / "book.xlsx", 20_000)
        yield build_read_case("read 20,000 xlsx rows", workbook, "read_excel(sys.argv[1])")
