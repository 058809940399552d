"""Apply one sparse weight matrix to many responses."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from peakzoom.checks import Array, real_array
from peakzoom.smoothing.compilation import compile_cached

# The responses of a tile are summed side by side. A tile's width is the length of a tuple, which
# makes it known to the compiler. Sixteen doubles fill four AVX2 registers.
_WIDE = (0,) * 16
_NARROW = (0,) * 4


def apply_weights(matrix: csr_array, y: ArrayLike) -> Array:
    """Return ``y @ matrix.T``, with a result for each response that is the same in any batch.

    Parameters
    ----------
    matrix : scipy.sparse.csr_array, shape (rows, n)
        The weights of a linear smoother.
    y : array_like, shape (batch, n)
        One response a row.

    Returns
    -------
    ndarray, shape (batch, rows)

    Examples
    --------
    >>> halves = csr_array([[0.5, 0.5, 0.0], [0.0, 0.5, 0.5]])
    >>> apply_weights(halves, [[0.0, 2.0, 6.0]])
    array([[1., 4.]])
    """
    matrix = matrix.tocsr()
    responses = np.ascontiguousarray(real_array(y, "y"))
    if responses.ndim != 2 or responses.shape[1] != matrix.shape[1]:
        raise ValueError(f"y must have shape (batch, {matrix.shape[1]}), got {responses.shape}")
    smoothed = np.empty((len(responses), matrix.shape[0]))
    _apply_by_tiles(
        np.ascontiguousarray(matrix.indptr),
        np.ascontiguousarray(matrix.indices),
        np.ascontiguousarray(matrix.data, dtype=float),
        responses,
        _WIDE if len(responses) > len(_NARROW) else _NARROW,
        smoothed,
    )
    return smoothed


@intrinsic
def _row_sums(
    _: Any, start: Any, stop: Any, columns: Any, weights: Any, tile: Any, lanes: Any
) -> tuple[Any, Callable[..., Any]]:
    """Return the sum of ``weights[k] * tile[columns[k], :]`` over start <= k < stop, as a tuple.

    Numba cannot be told to keep an array in vector registers, so this loop is written in LLVM.
    Each lane adds its terms in order, which is why the width does not affect the result.
    """
    width = len(lanes)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        column_at, weight_at, tile_at = (
            context.make_array(signature.args[k])(context, builder, arguments[k]).data
            for k in (2, 3, 4)
        )
        vector = ir.VectorType(ir.DoubleType(), width)
        zeros, lane = vector(None), ir.IntType(32)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{width}f64"
        )
        sums = cgutils.alloca_once_value(builder, zeros)
        with cgutils.for_range(builder, arguments[1], start=arguments[0]) as loop:
            column = builder.load(builder.gep(column_at, [loop.index]))
            weight = builder.load(builder.gep(weight_at, [loop.index]))
            first = builder.insert_element(zeros, weight, lane(0))
            repeated = builder.shuffle_vector(first, zeros, ir.VectorType(lane, width)(None))
            column = context.cast(builder, column, columns.dtype, types.intp)
            values = builder.gep(tile_at, [builder.mul(column, column.type(width))])
            values = builder.load(builder.bitcast(values, vector.as_pointer()), align=8, typ=vector)
            builder.store(builder.call(multiply_add, [repeated, values, builder.load(sums)]), sums)
        totals = builder.load(sums)
        parts = [builder.extract_element(totals, lane(k)) for k in range(width)]
        return context.make_tuple(builder, signature.return_type, parts)

    returned = types.UniTuple(types.float64, width)
    return returned(types.intp, types.intp, columns, weights, tile, lanes), generate


@compile_cached(nogil=True)
def _apply_by_tiles(
    starts: Any, columns: Any, weights: Array, y: Array, lanes: tuple[int, ...], smoothed: Array
) -> None:
    batch, n = y.shape
    width = len(lanes)
    # A tile that starts on a cache line is read with no split loads.
    memory = np.zeros(n * width + 8)
    tile = memory[(-np.intp(memory.ctypes.data) % 64) // 8 :]
    for first in range(0, batch, width):
        used = min(width, batch - first)
        for column in range(n):
            for lane in range(used):
                tile[column * width + lane] = y[first + lane, column]
        for row in range(len(starts) - 1):
            sums = _row_sums(starts[row], starts[row + 1], columns, weights, tile, lanes)  # type: ignore
            for lane in range(used):
                smoothed[first + lane, row] = sums[lane]
