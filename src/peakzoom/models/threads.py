"""A guard for work on many small matrices."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import LibController, ThreadpoolController


@cache
def _find_libraries() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Keep NumPy's and SciPy's thread pools, which would get in each other's way, to one thread."""
    # The controller's own `limit` also describes every library, which takes ten times as long.
    before = [library.get_num_threads() for library in _find_libraries()]
    try:
        for library in _find_libraries():
            library.set_num_threads(1)
        yield
    finally:
        for library, count in zip(_find_libraries(), before, strict=True):
            library.set_num_threads(count)
