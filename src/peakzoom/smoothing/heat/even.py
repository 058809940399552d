"""Diffusion along an evenly spaced axis, in linear time whatever the bandwidth.

The rational form of exp makes the heat kernel a sum of seven damped oscillations, so all that a
block of samples needs from the rest of the signal is seven numbers from each side. Within blocks
the work is matrix products.
"""

import numpy as np
from numpy.typing import NDArray

from peakzoom.checks import Array
from peakzoom.smoothing.heat.banded import build_heat_convolution, compute_kernel_radius
from peakzoom.smoothing.heat.problem import Boundary
from peakzoom.smoothing.heat.rational import POLES, RESIDUES

Complex = NDArray[np.complex128]
BLOCK = 64
CHUNK = 256  # Blocks that stay in the cache between one product and the next.
MAX_DECAY = 45  # A term damped by exp(-MAX_DECAY) is below rounding.
# Direct convolution is faster up to this radius, plus the setup cost in lags × samples.
BREAK_EVEN_RADIUS, SETUP_COST = 80, 2e6


def diffuse_even(signals: Array, sigma: float, boundary: Boundary) -> Array:
    """Diffuse each row of unit-spaced `signals`. Fixed ends are zeros just outside the rows."""
    count, size = signals.shape
    if size <= 3 * BLOCK and count > size:
        return signals @ diffuse_even(np.eye(size), sigma, boundary)
    if compute_kernel_radius(sigma) < BREAK_EVEN_RADIUS + SETUP_COST / (signals.size + 256):
        return build_heat_convolution(sigma, size, boundary)(signals)
    return diffuse_rationally(signals, sigma, boundary)


def diffuse_rationally(signals: Array, sigma: float, boundary: Boundary) -> Array:
    """Diffuse as `diffuse_even` does, in a time that does not depend on `sigma`."""
    count, size = signals.shape
    # The kernel at lag j is Re Σ amplitudes · exp(-rates · |j|).
    time = sigma**2 / 2
    rates = 2 * np.arcsinh(np.sqrt(POLES / time) / 2)
    amplitudes = RESIDUES / (2 * time * np.sinh(rates))
    powers = np.exp(-np.arange(BLOCK + 1)[:, None] * rates)
    blocks, rest = divmod(size, BLOCK)
    padded = np.empty((count, (blocks + 1) * BLOCK))
    padded[:, :size], padded[:, size:] = signals, 0
    rows, tails = padded.reshape(-1, BLOCK), padded[:, -BLOCK:][:, :rest]
    chunks = [slice(start, start + CHUNK) for start in range(0, len(rows), CHUNK)]

    messages = np.empty((2 * len(rates), len(rows)), dtype=complex)
    by_signal = messages.reshape(len(messages), count, blocks + 1)
    send = _build_send_matrix(powers, BLOCK)
    for chunk in chunks:
        messages[:, chunk] = (rows[chunk] @ send).view(complex).T
    by_signal[..., -1] = (tails @ _build_send_matrix(powers, rest)).view(complex).T
    _propagate_messages(by_signal, rates[:, None], size, boundary)

    new_tails = _join_messages(tails, by_signal[..., -1]) @ _build_receive_matrix(
        powers * amplitudes, rest
    )
    receive = _build_receive_matrix(powers * amplitudes, BLOCK)
    for chunk in chunks:
        np.matmul(_join_messages(rows[chunk], messages[:, chunk]), receive, out=rows[chunk])
    tails[:] = new_tails
    return padded[:, :size]


def _build_send_matrix(powers: Complex, width: int) -> Array:
    """Return the map from a block to what it adds to the samples just after and just before it."""
    return np.hstack([powers[width:0:-1], powers[1 : width + 1]]).view(float)


def _build_receive_matrix(terms: Complex, width: int) -> Array:
    """Return the map from a block, and the messages from both sides, to the diffused block."""
    lags = np.arange(width)
    within = terms.real.sum(axis=1)[np.abs(lags[:, None] - lags)]
    return np.vstack([within, np.hstack([terms[lags], terms[lags[::-1]]]).conj().view(float).T])


def _join_messages(rows: Array, messages: Complex) -> Array:
    return np.hstack([rows, np.ascontiguousarray(messages.T).view(float)])


def _propagate_messages(messages: Complex, rates: Complex, size: int, boundary: Boundary) -> None:
    """Replace what each block sends by what it receives. The last block of a signal is short."""
    rightward, leftward = np.split(messages, 2)
    step, across_tail = BLOCK * rates[..., None], np.exp(-(size % BLOCK) * rates)
    out_right = rightward[..., -1] + across_tail * _sum_with_decay(rightward[..., -2::-1], step)
    in_left, in_right = _compute_boundary_inflow(
        _sum_with_decay(leftward, step), out_right, rates, size, boundary
    )

    rightward[..., 1:], rightward[..., 0] = rightward[..., :-1], in_left
    _accumulate(rightward, step)
    leftward[..., :-1], leftward[..., -1] = leftward[..., 1:], in_right
    leftward[..., -2:-1] += (across_tail * in_right)[..., None]
    _accumulate(leftward[..., -2::-1], step)


def _compute_boundary_inflow(
    out_left: Complex, out_right: Complex, rates: Complex, size: int, boundary: Boundary
) -> tuple[Complex, Complex]:
    """Return what enters at the left and right ends, summed over all repeats of the signal."""
    if boundary == "periodic":
        loss = -np.expm1(-size * rates)
        return out_right / loss, out_left / loss
    # A fixed end mirrors the signal with its sign changed, one sample further out.
    mirror, length = (-np.exp(-rates), size + 1) if boundary == "fixed" else (1, size)
    far = mirror * np.exp(-size * rates)
    gain = mirror / -np.expm1(-2 * length * rates)
    return gain * (out_left + far * out_right), gain * (out_right + far * out_left)


def _sum_with_decay(terms: Complex, rate: Complex) -> Complex:
    """Return Σ exp(-rate · j) terms[..., j], by adding neighbours in pairs."""
    terms = terms[..., : int(MAX_DECAY / rate.real.min()) + 1]
    while terms.shape[-1] > 1:
        pairs = terms[..., ::2].copy()
        pairs[..., : terms.shape[-1] // 2] += np.exp(-rate) * terms[..., 1::2]
        terms, rate = pairs, 2 * rate
    return terms.sum(axis=-1)


def _accumulate(terms: Complex, rate: Complex) -> None:
    """Run terms[..., j] += exp(-rate) terms[..., j - 1] over all j, in log(n) array steps."""
    if terms.shape[-1] > 1 and rate.real.min() < MAX_DECAY:
        terms[..., 1::2] += np.exp(-rate) * terms[..., :-1:2]
        _accumulate(terms[..., 1::2], 2 * rate)
        terms[..., 2::2] += np.exp(-rate) * terms[..., 1:-1:2]
