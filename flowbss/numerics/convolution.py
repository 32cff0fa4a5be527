"""Filtering by FFT, without the second that scipy.signal takes to load."""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.devices import on_device_of
from flowbss.numerics.threads import map_chunks

LEAST_FFT = 4096  # in shorter blocks, the calls cost more than the transforms
MOST_PIECE_COST = 1 << 14  # so that a chunk of `correlate` has several pieces for its own sums


def convolve(taps: Array, samples: Array, delay: int = 0) -> Array:
    """y_i(t) = sum over j and k of taps[i, j, k] x_j(t + delay - k), by overlap-save.

    taps (outputs, inputs, lags); samples (inputs, length); returns (outputs, length).
    """
    outputs, inputs, lags = taps.shape
    length = samples.shape[1]
    # Each block loses `lags` samples to the overlap, so it is several times as long.
    size = _power_of_two(min(max(4 * lags, LEAST_FFT), length + lags))
    stride = size - lags + 1
    pieces = -(-(length + delay) // stride)
    padded = np.pad(samples, ((0, 0), (lags - 1, pieces * stride - length)))
    response = np.fft.rfft(taps, size)
    out = np.empty((outputs, pieces * stride))

    def filter_pieces(part: slice) -> None:
        for start in range(part.start * stride, part.stop * stride, stride):
            spectrum = np.fft.rfft(padded[:, start : start + size])
            filtered = np.fft.irfft(np.einsum("ijf,jf->if", response, spectrum), size)
            out[:, start : start + stride] = filtered[:, lags - 1 :]

    map_chunks(filter_pieces, pieces, size * inputs)
    return out[:, delay : delay + length]


def frequency_response(taps: Array, size: int, delay: int = 0) -> Array:
    """The response of taps (outputs, inputs, lags) at each bin: (bins, outputs, inputs)."""
    padded = np.pad(taps, ((0, 0), (0, 0), (0, -taps.shape[-1] % size)))
    wrapped = padded.reshape(*taps.shape[:2], -1, size).sum(2)
    return np.fft.rfft(np.roll(wrapped, -delay, axis=-1)).transpose(2, 0, 1)


def correlate(first: Array, second: Array, lags: int) -> Array:
    """[i, j, k]: the sum over t of first[i, t] second[j, t + k], for k from 0 to `lags` - 1."""
    size = _power_of_two(max(8 * lags, LEAST_FFT))
    stride = size - lags + 1

    def cross_spectra(part: slice) -> Array:
        total = np.zeros((len(first), len(second), size // 2 + 1), np.complex128)
        for start in range(part.start * stride, part.stop * stride, stride):
            earlier = np.fft.rfft(first[:, start : start + stride], size)
            total += earlier.conj()[:, None] * np.fft.rfft(second[:, start : start + size], size)
        return total

    pieces = -(-first.shape[1] // stride)
    total = sum(map_chunks(cross_spectra, pieces, min(size * len(second), MOST_PIECE_COST)))
    return np.fft.irfft(total, size)[..., :lags]


def moving_average(values: Array, reach: int) -> Array:
    """The mean along the first axis of each entry and `reach` on either side, as far as they go."""
    # Shifted sums, not differences of a running sum, which would lose the quiet entries.
    total = values.copy(order="K")
    for shift in range(1, reach + 1):
        total[shift:] += values[:-shift]
        total[:-shift] += values[shift:]
    index = np.arange(len(values))
    count = np.minimum(index, reach) + np.minimum(index[::-1], reach) + 1
    total /= on_device_of(values, count.reshape(-1, *[1] * (values.ndim - 1)), values.dtype)
    return total


def blurred(values: Array, share: float) -> Array:
    """Each entry along the first axis, with a `share` of either neighbour in place of its own."""
    steps, smooth = np.diff(values, axis=0), values.copy(order="K")
    steps *= np.float32(share)
    smooth[:-1] += steps
    smooth[1:] -= steps
    return smooth


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
