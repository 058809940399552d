"""Numba compilation that does not require a writable cache directory."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compile_cached(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return `njit(cache=True, **options)`, without the cache if Numba cannot write one."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # Neither the package nor the user's cache directory is writable.
            return njit(**options)(function)

    return decorate
