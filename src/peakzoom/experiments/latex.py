"""Numbers, text and tables as LaTeX."""

import math
import unicodedata
from collections.abc import Iterable, Sequence

_MISSING = "--"
_SYMBOLS = {
    **{character: "\\" + character for character in "#%&"},
    # The typewriter font has every ASCII symbol; the text font has ligatures and gaps.
    **{character: rf"\texttt{{\char{ord(character)}}}" for character in '\\{}_^~$<>|"`[]*'},
    "-": "-{}",
}


def escape(text: str) -> str:
    """Text that prints as it is. A character outside ASCII prints as its code point."""
    return "".join(
        _SYMBOLS.get(character, character)
        if " " <= character <= "~"
        else f"(U+{ord(character):04X})"
        for character in unicodedata.normalize("NFC", text)
    )


def format_number(value: float, style: str = "g") -> str:
    r"""A number under a format specification, usable in text and in formulas.

    >>> print(format_number(0.0031, ".1e"), format_number(1255, ",d"))
    \ensuremath{3.1\times10^{-3}} \ensuremath{1{,}255}
    """
    if not math.isfinite(value):
        return _MISSING if math.isnan(value) else rf"\ensuremath{{{'-' * int(value < 0)}\infty}}"
    digits, unit = _split(value, style)
    return rf"\ensuremath{{{digits}{unit}}}"


def format_estimate(value: float, se: float, style: str) -> str:
    r"""A value and its standard error, with enough decimals that the error shows.

    >>> print(format_estimate(0.0031, 0.00004, ".1e"))
    \ensuremath{(3.10\pm0.04)\times10^{-3}}
    """
    if not (math.isfinite(value) and math.isfinite(se)):
        return format_number(value, style)
    exponent = int(f"{value or se:{style}}".partition("e")[2] or 0) if style[-1] in "eg" else 0
    scale, unit = (0.01, r"\%") if style.endswith("%") else (10.0**exponent, _power(exponent))
    decimals = len(_split(value, style)[0].partition(".")[2])
    if se > 1e-4 * abs(value):
        decimals = max(decimals, -math.floor(math.log10(se / scale * 1.05)))
    pair = rf"{value / scale:z,.{decimals}f}\pm{se / scale:,.{decimals}f}".replace(",", "{,}")
    return rf"\ensuremath{{({pair}){unit}}}" if unit else rf"\ensuremath{{{pair}}}"


def tabular(columns: str, header: Sequence[str], rows: Iterable[Sequence[str] | str]) -> str:
    r"""A booktabs table of LaTeX cells. A row that is one string, like ``\midrule``, is kept."""
    lines = [
        row if isinstance(row, str) else " & ".join(row) + r" \\"
        for row in (r"\toprule", header, r"\midrule", *rows, r"\bottomrule")
    ]
    return "\n".join([rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}", *lines, "\\end{tabular}\n"])


def _split(value: float, style: str) -> tuple[str, str]:
    """The digits of a formatted number, and its power of ten or per cent sign."""
    text = format(round(value) if style.endswith("d") else value, style).replace(",", "{,}")
    digits, _, exponent = text.removesuffix("%").partition("e")
    if not digits.strip("-0."):
        digits = digits.removeprefix("-")
    return digits, r"\%" if text.endswith("%") else _power(int(exponent or 0))


def _power(exponent: int) -> str:
    return rf"\times10^{{{exponent}}}" if exponent else ""
