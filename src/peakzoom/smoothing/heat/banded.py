"""Convolution with a short symmetric kernel, as products with a banded Toeplitz matrix."""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from peakzoom.checks import Array
from peakzoom.smoothing.heat.problem import Boundary

BLOCK_SIZE = 16
MIN_BATCH_SIZE = 32
MAX_INDEXED_SIZE = 4096  # One signal of up to this size is padded by a single call.
CHUNK_SIZE = 2**15  # Values in one matrix product, which then stays in the CPU cache.


class Convolution:
    """A kernel for rows of `size` samples. Fixed ends are zeros just outside the rows."""

    def __init__(self, kernel: Array, size: int, boundary: Boundary) -> None:
        radius = len(kernel) // 2
        self._width = BLOCK_SIZE + 2 * radius
        # Rows one element shorter than the buffer's shift each copy of the kernel by one.
        shifted = np.zeros((BLOCK_SIZE, self._width + 1))
        shifted[:, : len(kernel)] = kernel
        self._matrix = shifted.ravel()[:-BLOCK_SIZE].reshape(BLOCK_SIZE, -1).T.copy()

        after = radius + -size % BLOCK_SIZE + -2 * radius % BLOCK_SIZE
        outside = np.concatenate([np.arange(-radius, 0), np.arange(size, size + after)])
        self._radius, self._signs = radius, None
        if boundary == "periodic":
            self._sources = outside % size
        elif boundary == "reflect":
            outside %= 2 * size
            self._sources = np.minimum(outside, 2 * size - 1 - outside)
        else:
            outside = (outside + 1) % (2 * size + 2)
            self._sources = np.minimum(outside, 2 * size + 2 - outside).clip(1, size) - 1
            self._signs = np.sign(size + 1 - outside) * (outside > 0)
        self._indices = None
        if size <= MAX_INDEXED_SIZE and self._signs is None:
            self._indices = np.concatenate(
                [self._sources[:radius], np.arange(size), self._sources[radius:]]
            )

    def __call__(self, signals: Array) -> Array:
        (count, size), radius, width = signals.shape, self._radius, self._width
        if count == 1 and self._indices is not None:
            shape, padded = (-(-size // BLOCK_SIZE), width), signals.take(self._indices)
            windows = np.ndarray(shape, float, padded, 0, (8 * BLOCK_SIZE, 8))
            return windows.copy().dot(self._matrix).reshape(1, -1)[:, :size]
        margins = signals[:, self._sources]
        if self._signs is not None:
            margins *= self._signs
        length = size + margins.shape[1]
        if count >= MIN_BATCH_SIZE and size >= 4 * width:
            return self._convolve_batch(signals, margins)
        parts = margins[:, :radius], signals, margins[:, radius:]
        buffer = np.zeros(count * length + 2 * radius)
        blocks = buffer[: count * length].reshape(-1, BLOCK_SIZE)
        padded = blocks.reshape(count, length)
        np.concatenate(parts, axis=1, out=padded)
        windows = np.ndarray((len(blocks), width), float, buffer, 0, (8 * BLOCK_SIZE, 8))
        step = CHUNK_SIZE // width + 1
        # Each result overwrites the start of its own window, which later windows do not read.
        for first in range(0, len(blocks), step):
            chunk = slice(first, first + step)
            np.dot(windows[chunk].copy(), self._matrix, out=blocks[chunk])
        return padded[:, :size]

    def _convolve_batch(self, signals: Array, margins: Array) -> Array:
        """Multiply one window of all rows at a time, which BLAS reads in place in any layout."""
        (count, size), radius = signals.shape, self._radius
        head = radius + -radius % BLOCK_SIZE
        tail = (size - radius) // BLOCK_SIZE * BLOCK_SIZE
        result = np.empty_like(signals, shape=(count, size + -size % BLOCK_SIZE))
        for source, target in (
            (np.hstack([margins[:, :radius], signals[:, : head + radius]]), result[:, :head]),
            (signals[:, head - radius : tail + radius], result[:, head:tail]),
            (np.hstack([signals[:, tail - radius :], margins[:, radius:]]), result[:, tail:]),
        ):
            windows = sliding_window_view(source, self._width, axis=1)[:, ::BLOCK_SIZE]
            blocks = target.reshape((count, -1, BLOCK_SIZE), copy=False)
            np.matmul(windows.swapaxes(0, 1), self._matrix, out=blocks.swapaxes(0, 1))
        return result[:, :size]


def compute_kernel_radius(sigma: float) -> int:
    """Return the lag beyond which the discrete Gaussian sums to less than 1e-13."""
    return math.ceil(7.5 * sigma + 5)


@lru_cache(maxsize=16)
def build_heat_convolution(sigma: float, size: int, boundary: Boundary) -> Convolution:
    """Return the convolution with the discrete Gaussian of standard deviation `sigma` samples."""
    radius = compute_kernel_radius(sigma)
    half_length = 1 << radius.bit_length()
    half_angles = np.arange(half_length + 1) * (np.pi / 2 / half_length)
    half = np.fft.irfft(np.exp(-2 * (sigma * np.sin(half_angles)) ** 2))[: radius + 1]
    return Convolution(np.concatenate([half[:0:-1], half]), size, boundary)
