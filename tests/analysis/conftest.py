from itertools import product

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def composite():
    """A 14-run central composite design in two blocks, in coded units."""
    star = np.sqrt(2) * np.vstack([np.eye(2), -np.eye(2)])
    z = np.vstack([list(product([-1, 1], repeat=2)), np.zeros((6, 2)), star])
    return z, np.repeat(["mon", "tue"], 7)


@pytest.fixture
def trial(composite):
    """That design in natural units, with a peak of 80 at (172, 55) and Tuesday 5 lower."""
    z, day = composite
    u, v = (z - [0.2, -0.25]).T
    noise = np.random.default_rng(0).normal(0, 0.1, len(z))
    response = 80 - 3 * u**2 - 2 * v**2 + u * v - 5 * (day == "tue") + noise
    return pd.DataFrame(
        {"temp": 170 + 10 * z[:, 0], "time": 60 + 20 * z[:, 1], "day": day, "gain": response}
    )
