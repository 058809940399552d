"""Benchmark problems built from tables of real measurements, which the caller supplies.

A complete factorial in categorical factors is a look-up table without further noise. Any other
table is replaced by a thin-plate smoothing spline plus Gaussian noise. The spline is not the
stationary Gaussian process that the compared methods assume.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import RBFInterpolator
from scipy.linalg import orth
from scipy.special import expit, logit
from scipy.stats import median_abs_deviation

from peakzoom.experiments.mixed_problem import MixedProblem, build_mixed_problem
from peakzoom.experiments.problem_domain import ConstraintRow, Domain, FactorSpec
from peakzoom.experiments.synthetic_problem import Array, Function

TABLE_BUDGET = 48  # four batches of 12
FOLD_COUNT = 5
SMOOTHING_GRID = np.logspace(-4, 1, 6)


@dataclass(frozen=True)
class TableSpec:
    """Every column before `response` is a factor; a text column is categorical.

    The response is positive. It is smoothed as a logit if it has an `upper_limit` and as a
    logarithm otherwise, so that the spline cannot extrapolate to impossible values.
    """

    response: str
    minimize: bool = False
    upper_limit: float | None = None
    is_mixture: bool = False
    is_stepped: bool = False


TABLE_SPECS = {
    "coupling": TableSpec("yield"),
    "flow_coupling": TableSpec("yield", upper_limit=100),
    "blends": TableSpec("degradation", minimize=True, is_mixture=True),
    "crossed_barrel": TableSpec("toughness", is_stepped=True),
    "snar": TableSpec("impurity", minimize=True),
    "fullerenes": TableSpec("product", upper_limit=1),
}


def load_table_problem(name: str, data_directory: Path | str) -> MixedProblem:
    """The problem for `name`, a key of `TABLE_SPECS`, from `data_directory / name.csv`."""
    spec = TABLE_SPECS[name]
    return build_table_problem(name, pd.read_csv(Path(data_directory) / f"{name}.csv"), spec)


def build_table_problem(name: str, table: pd.DataFrame, spec: TableSpec) -> MixedProblem:
    """The problem of maximising the response, or its negative if `spec.minimize`."""
    columns = table.iloc[:, : table.columns.get_loc(spec.response)]
    domain = Domain(
        tuple(_infer_factor(columns[column], spec) for column in columns),
        (ConstraintRow.from_mixture(columns),) if spec.is_mixture else (),
    )
    points = np.array([domain.encode_settings(row) for row in columns.itertuples(index=False)])
    if spec.is_mixture:
        points /= points.sum(axis=1, keepdims=True)  # the parts may be rounded
    responses = table[spec.response].to_numpy(float)
    if domain.is_categorical.all():
        function, sigma = _build_lookup(domain, points, responses), 0.0
    else:
        function, sigma = _fit_spline(domain, points, responses, spec.upper_limit)
    sign = -1 if spec.minimize else 1
    return build_mixed_problem(
        name, name, domain, lambda x: sign * function(x), sigma=sigma, budget=TABLE_BUDGET
    )


def _infer_factor(column: pd.Series, spec: TableSpec) -> FactorSpec:
    name, values = str(column.name), np.unique(column)
    if not pd.api.types.is_numeric_dtype(column):
        return FactorSpec.from_levels(name, values)
    if spec.is_mixture:
        return FactorSpec(name)
    step = round(float(np.diff(values).min()), 10) if spec.is_stepped else None
    return FactorSpec(name, float(values[0]), float(values[-1]), step=step)


def _build_lookup(domain: Domain, points: Array, responses: Array) -> Function:
    table = np.full([len(factor.levels) for factor in domain.factors], np.nan)
    table[*points.astype(int).T] = responses
    if len(points) != table.size or np.isnan(table).any():
        raise ValueError(
            f"A look-up table needs one row for each of the {table.size} combinations of "
            f"{domain.names}; its {len(points)} rows cover {np.isfinite(table).sum()}."
        )
    return lambda x: table[*np.moveaxis(x.astype(int), -1, 0)]


def _embed_points(domain: Domain, points: Array) -> Array:
    """Unit coordinates, with any two levels of a categorical factor at distance 1."""
    blocks = [domain.transform(points)[:, ~domain.is_categorical]]
    for index in np.flatnonzero(domain.is_categorical):
        blocks.append((points[:, [index]] == domain.factors[index].grid) / np.sqrt(2))
    return np.hstack(blocks)


def _fit_spline(
    domain: Domain, points: Array, responses: Array, upper_limit: float | None
) -> tuple[Function, float]:
    """The spline with the least cross-validation error, and the robust scale of that error."""
    embedded = _embed_points(domain, points)
    # Mixture parts and level indicators have constant sums, which make the linear term singular.
    basis = orth((embedded - embedded.mean(axis=0)).T, rcond=1e-9)
    features = embedded @ basis
    targets = logit(responses / upper_limit) if upper_limit else np.log(responses)
    folds = np.random.default_rng(0).permutation(len(points)) % FOLD_COUNT

    def invert_link(values: Array) -> Array:
        return upper_limit * expit(values) if upper_limit else np.exp(values)

    def cross_validate(smoothing: float) -> Array:
        predictions = np.empty(len(points))
        for is_held_out in folds == np.arange(FOLD_COUNT)[:, None]:
            fit = RBFInterpolator(
                features[~is_held_out], targets[~is_held_out], smoothing=smoothing
            )
            predictions[is_held_out] = fit(features[is_held_out])
        return responses - invert_link(predictions)

    residuals = np.array([cross_validate(smoothing) for smoothing in SMOOTHING_GRID])
    best = np.mean(residuals**2, axis=1).argmin()
    spline = RBFInterpolator(features, targets, smoothing=SMOOTHING_GRID[best])

    def evaluate(x: Array) -> Array:
        values = spline(_embed_points(domain, x.reshape(-1, x.shape[-1])) @ basis)
        return invert_link(values).reshape(x.shape[:-1])

    return evaluate, float(median_abs_deviation(residuals[best], scale="normal"))
