"""No operation returns an infeasible or off-step point, in any space."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from peakzoom.designs.space_filling import generate_space_filling
from peakzoom.space.factors import Choice, Range
from peakzoom.space.search_space import build_space

FACTORS = [
    Range(0, 1),
    Range(-40, 250),
    Range(1000, 1001),
    Range(1e-6, 1),
    Range(0.01, 10, log=True),
    Range(0, 1, step=0.05),
    Range(0, 1, step=0.1),
    Range(0, 1, step=1 / 3),
    Range(0.1, 1, step=0.07),
    Range(0, 1, step=1),
    Range(1, 500, step=1, log=True),
    Choice(["a", "b", 3]),
]


@st.composite
def draw_spaces(draw):
    """Constraints pass through or near a point on the steps, so the space is never empty."""
    factors = draw(st.lists(st.sampled_from(FACTORS), min_size=1, max_size=8))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    box = build_space(factors)
    anchor = box.inverse_transform(box.sample(1, rng))[0]
    constraints = []
    for kind in draw(st.lists(st.sampled_from(["mixture", "==", "<=", ">="]), max_size=4)):
        row = np.ones(len(factors)) if kind == "mixture" else rng.integers(-3, 4, len(factors))
        row = row * (box.level_counts == 0) * (rng.random(len(factors)) < 0.8)
        slack = {"<=": 1, ">=": -1}.get(kind, 0) * draw(st.sampled_from([0, 0.01, 0.3]))
        terms = " + ".join(f"{value}*{name}" for value, name in zip(row, box.names, strict=True))
        if row.any():
            constraints.append(f"{terms} {kind.replace('mixture', '==')} {row @ anchor + slack}")
    return build_space(factors, constraints=constraints), rng


def assert_feasible(space, rows):
    for factor, column in zip(space.factors, rows.T, strict=True):
        if isinstance(factor, Choice):
            assert set(column) <= set(range(len(factor.levels)))
            continue
        assert factor.low <= column.min() <= column.max() <= factor.high
        if factor.step:
            indices = (column - factor.low) / factor.step
            np.testing.assert_allclose(indices, indices.round(), rtol=0, atol=1e-9)
    values = rows @ space.constraints.matrix.T
    tolerance = np.maximum(1e-9, 1e-12 * np.abs(space.constraints.matrix) @ space.bounds[:, 1])
    assert np.all(values >= space.constraints.lower - tolerance)
    assert np.all(values <= space.constraints.upper + tolerance)


@given(draw_spaces())
@settings(max_examples=100, derandomize=True, deadline=None, database=None)
def test_every_operation_returns_feasible_points(case):
    space, rng = case
    projected = space.project(rng.uniform(-0.5, 1.5, (40, space.dimension)))
    design = generate_space_filling(space, 12, rng)
    extension = generate_space_filling(space, 5, rng, existing=design)
    points = np.vstack([projected, space.sample(40, rng), design, extension])
    assert_feasible(space, space.inverse_transform(points))
    assert space.contains(points).all()
    np.testing.assert_allclose(space.project(points), points, rtol=0, atol=1e-12)
    rounded = space.round_settings(space.inverse_transform(points))
    assert_feasible(space, rounded)
    assert space.contains(space.transform(rounded)).all()
