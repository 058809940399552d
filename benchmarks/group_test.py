"""The level and power of `compare_outlines` for two groups of 15.

Usage: python benchmarks/group_test.py [COHORTS]
"""

import sys

import numpy as np

import peakzoom as pz
from peakzoom.experiments.diffusion.cohort import draw_subject

GROUPS = np.repeat(["a", "b"], 15)

if __name__ == "__main__":
    count, rejections = int(sys.argv[1]) if sys.argv[1:] else 300, np.zeros(2)
    for run in range(count):
        rng = np.random.default_rng([2004, run])
        controls = [pz.curvature(draw_subject(rng, bump=False)) for _ in range(15)]
        for bump in (0, 1):
            others = [draw_subject(rng, bump=bool(bump)) for _ in range(15)]
            rejections[bump] += pz.compare_outlines(controls + others, GROUPS).p_value <= 0.05
    for name, rate in zip(("no difference", "bump"), rejections / count, strict=True):
        print(f"{name}: rejected in {rate:.1%} ± {np.sqrt(rate * (1 - rate) / count):.1%}")
