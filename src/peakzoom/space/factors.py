"""The two kinds of factor: a numeric range and a choice among levels."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

MAX_LEVELS = 100
# A value within this fraction of a step or range is on it: the difference is rounding error.
TOLERANCE = 1e-9

type Level = str | int | float


@dataclass(frozen=True)
class Range:
    """A numeric factor. With a `step`, its values are low, low + step and so on, also if `log`.

    With `log=None`, a positive range of three decades or more is logarithmic.
    """

    low: float
    high: float
    _: KW_ONLY
    step: float | None = None
    log: bool | None = None

    def __post_init__(self) -> None:
        for name in ("low", "high", "step")[: 2 if self.step is None else 3]:
            value = getattr(self, name)
            if not (isinstance(value, Real) and math.isfinite(value)):
                raise ValueError(f"{name} must be a finite number, got {value!r}")
            object.__setattr__(self, name, float(value))
        label = f"the range ({self.low:g}, {self.high:g})"
        if self.low >= self.high:
            fault = "reversed" if self.low > self.high else "empty"
            raise ValueError(f"{label} is {fault}: low must be less than high")
        if self.step and not 0 < self.step <= (self.high - self.low) * (1 + TOLERANCE):
            raise ValueError(f"step must be from 0 to the width of {label}, got {self.step:g}")
        if self.log not in (None, True, False):
            raise ValueError(f"log must be True, False or None, got {self.log!r}")
        if self.log and self.low <= 0:
            raise ValueError(f"{label} cannot be logarithmic: low must be greater than 0")
        object.__setattr__(self, "step", self.step or None)

    @property
    def value_count(self) -> float:
        """The number of values on the steps; infinite without a step."""
        if self.step is None:
            return math.inf
        return math.floor((self.high - self.low) / self.step * (1 + TOLERANCE)) + 1


@dataclass(frozen=True)
class Choice:
    """A categorical factor. Levels are text or numbers, matched ignoring case and extra spaces."""

    levels: Sequence[Level]

    def __post_init__(self) -> None:
        # A set has no reproducible order.
        if isinstance(self.levels, str | bytes | set) or not isinstance(self.levels, Iterable):
            raise ValueError(f"levels must be a list of text or numbers, got {self.levels!r}")
        levels = tuple(v.item() if isinstance(v, np.generic) else v for v in self.levels)
        object.__setattr__(self, "levels", levels)
        if not 2 <= len(levels) <= MAX_LEVELS:
            raise ValueError(f"a Choice needs 2 to {MAX_LEVELS} levels, got {len(levels)}")
        for index, level in enumerate(levels):
            is_number = isinstance(level, int | float) and math.isfinite(level)
            if not (is_number or (isinstance(level, str) and level.strip())):
                raise ValueError(f"a level must be text or a finite number, got {level!r}")
            if (other := self.get_index(level)) != index:
                raise ValueError(
                    f"the levels {level!r} and {levels[other]!r} must differ "
                    "in more than case and spaces"
                )

    @cached_property
    def _indices(self) -> dict[str | float, int]:
        return {normalize_level(level): index for index, level in enumerate(self.levels)}

    def get_index(self, level: Any) -> int:
        """Return the index of `level` in `levels`."""
        index = self._indices.get(normalize_level(level))
        if index is None:
            valid = ", ".join(map(repr, self.levels))
            raise ValueError(f"unknown level {level!r}; the valid levels are {valid}")
        return index


type Factor = Range | Choice


def normalize_level(level: Any) -> str | float:
    """Return a comparison key. A number equals its text, because spreadsheets convert both ways."""
    text = " ".join(str(level).split()).casefold()
    with suppress(ValueError):
        if "_" not in text and math.isfinite(number := float(text)):
            return number
    return text
