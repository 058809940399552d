import pytest

from peakzoom.experiments.findings import Findings, less
from peakzoom.experiments.montecarlo import Estimate
from peakzoom.experiments.verification import key_results, verify


def build_results(chapter="demo", mse=1.0, size=25, one_run=0.3, result="holds", extra=False):
    found = Findings(chapter)
    found.estimate("mse", Estimate(mse, 0.01), ".2f")
    found.exact("size", size)
    found.observed("one_run", one_run)
    found.words("name", "text")
    if extra:
        found.exact("extra", 1)
    found.claim("small", "Us", r"$\delta$ is small.", "MSE <mse>", result)
    return found.tables()


@pytest.mark.parametrize(
    ("seed", "change", "passes"),
    [
        (1, {}, True),
        (1, {"mse": 1 + 1e-9}, True),
        (1, {"mse": 1.001}, False),
        (1, {"one_run": 0.4}, False),
        (1, {"result": "fails"}, False),
        (1, {"extra": True}, False),
        (2, {"mse": 1.03, "one_run": 0.9, "result": "undecided"}, True),
        (2, {"mse": 1.1}, False),
        (2, {"mse": float("nan")}, False),
        (2, {"size": 26}, False),
    ],
)
def test_agreement(seed, change, passes):
    committed = key_results(**build_results(), seed=1)
    report, passed = verify(**build_results(**change), seed=seed, committed=committed)
    assert passed == passes
    assert ("DIFFERS" in report) != passes


@pytest.mark.parametrize(
    ("change", "passes"),
    [
        ({"mse": 1.002, "one_run": 0.303}, True),  # 0.2 standard errors, and 1%
        ({"mse": 1.003}, False),
        ({"mse": float("nan")}, False),
        ({"one_run": 0.31}, False),
        ({"size": 25.1}, False),
        ({"result": "fails"}, False),
        ({"extra": True}, False),
    ],
)
@pytest.mark.parametrize("prefix", ["self_tuning", "rates.coverage"])
def test_adaptive_results_may_move_by_a_fraction_of_their_standard_error(prefix, change, passes):
    committed = key_results(**build_results(prefix), seed=1)
    assert verify(**build_results(prefix, **change), seed=1, committed=committed)[1] == passes


def test_a_result_that_has_gone_missing_fails():
    assert not verify(
        **build_results(), seed=1, committed=key_results(**build_results(extra=True), seed=1)
    )[1]


def test_claims_print_with_their_numbers_and_any_change_of_verdict():
    committed = key_results(**build_results(), seed=1)
    report, _ = verify(**build_results(result="fails"), seed=2, committed=committed)
    assert "fails      delta is small. [committed verdict: holds]" in report
    assert "MSE 1 ± 0.01" in report


@pytest.mark.parametrize(("other", "expected"), [(2, "holds"), (1.2, "undecided"), (0, "fails")])
def test_a_comparison_needs_two_standard_errors(other, expected):
    assert less(Estimate(1, 0.1), Estimate(other, 0.1)) == expected
