import pytest

from peakzoom.experiments.latex import escape, format_estimate, format_number


@pytest.mark.parametrize(
    ("value", "se", "style", "expected"),
    [
        (0.0196, 0.0014, ".1%", r"(2.0\pm0.1)\%"),
        (-0.0493, 0.0001, ".2f", r"-0.0493\pm0.0001"),
        (9.99e-4, 2e-4, ".1e", r"(1.0\pm0.2)\times10^{-3}"),
        (0.0, 0.0, ".2%", r"(0.00\pm0.00)\%"),
        (-0.001, 0.3, ".1f", r"0.0\pm0.3"),
        (12345.0, 20.0, ",.0f", r"12{,}345\pm20"),
    ],
)
def test_estimates(value, se, style, expected):
    assert format_estimate(value, se, style) == rf"\ensuremath{{{expected}}}"


def test_numbers_without_a_finite_value_or_a_sign():
    assert format_number(float("nan")) == "--"
    assert format_number(-float("inf")) == r"\ensuremath{-\infty}"
    assert format_number(-1e-9, ".2f") == r"\ensuremath{0.00}"


def test_text_cannot_become_a_command():
    assert escape(r"\input{x}") == r"\texttt{\char92}input\texttt{\char123}x\texttt{\char125}"
    assert escape("5% & #1\n") == r"5\% \& \#1(U+000A)"
