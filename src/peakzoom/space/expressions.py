"""Parse linear expressions without evaluating code.

An expression's value is a vector: the coefficient of each factor, then the constant.
"""

import re
from collections import deque
from collections.abc import Sequence

import numpy as np

from peakzoom.checks import Array

type Token = str | Array

_SYMBOLS = {"≤": "<=", "≥": ">=", "=<": "<=", "=>": ">=", "−": "-", "×": "*", "·": "*"}


def split_tokens(text: str, names: Sequence[str]) -> list[Token]:
    """Return operators as text, and names and numbers as vectors."""
    # Longest first, since a name may contain another name or an operator.
    alternatives = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = (
        rf"(?P<quote>[`'\"]?)(?P<name>{alternatives})(?P=quote)(?!(?<=\w)\w)"
        r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
        r"|(?P<operator>=[<>]|[<>=]=?|\*\*|[-+*/^()≤≥−×·])|(?P<unknown>\w+|\S)"
    )
    basis = np.eye(len(names) + 1)
    tokens: list[Token] = []
    for match in re.finditer(pattern, text):
        if match["name"]:
            tokens.append(basis[names.index(match["name"])])
        elif match["number"] and np.isfinite(float(match[0])):
            tokens.append(float(match[0]) * basis[-1])
        elif match[0] in ("**", "^"):
            raise ValueError(f"a power ({match[0]}) is not linear")
        elif match["operator"]:
            tokens.append(_SYMBOLS.get(match[0], match[0]))
        elif match[0].isidentifier() and text[match.end() :].startswith("("):
            raise ValueError(f"the function {match[0]!r} is not linear")
        else:
            raise ValueError(f"{match[0]!r} is not a factor; the factors are {list(names)}")
    return tokens


def parse_expression(tokens: Sequence[Token]) -> Array:
    """Return the value of one side of a comparison."""
    queue = deque(tokens)
    value = _parse_sum(queue)
    if queue:
        raise ValueError("it has an unmatched ')'")
    return value


def _pop_operator(queue: deque[Token], operators: str) -> str:
    if queue and isinstance(queue[0], str) and queue[0] in operators:
        return str(queue.popleft())
    return ""


def _parse_sum(queue: deque[Token]) -> Array:
    value = _parse_product(queue)
    while operator := _pop_operator(queue, "+-"):
        value = value + _parse_product(queue) * (1 if operator == "+" else -1)
    return value


def _parse_product(queue: deque[Token]) -> Array:
    value = _parse_operand(queue)
    while queue and not (isinstance(queue[0], str) and queue[0] in "+-)"):
        operator = _pop_operator(queue, "*/")
        other = _parse_operand(queue)
        if other[:-1].any() and (operator == "/" or value[:-1].any()):
            raise ValueError("a product of factors or a division by a factor is not linear")
        if not operator and not other[:-1].any():  # "2 a" is a product, but "a 2" is a typo
            raise ValueError(f"an operator is missing before {other[-1]:g}")
        if operator != "/":
            value = value[-1] * other if other[:-1].any() else value * other[-1]
        elif other[-1]:
            value = value / other[-1]
        else:
            raise ValueError("it divides by zero")
    return value


def _parse_operand(queue: deque[Token]) -> Array:
    if sign := _pop_operator(queue, "+-"):
        return _parse_operand(queue) * (1 if sign == "+" else -1)
    if _pop_operator(queue, "("):
        value = _parse_sum(queue)
        if not _pop_operator(queue, ")"):
            raise ValueError("it has an unmatched '('")
        return value
    if not queue or isinstance(token := queue.popleft(), str):
        raise ValueError("an operator lacks its number or factor")
    return token
