"""The likeliest values of a few missing samples, given the sound around them in every channel.

Each bin x of the frame around them is taken to be Gaussian, with the covariance R of that bin in
the frames nearby. The missing samples minimise the sum over the bins of x^H R^-1 x, which is a
Toeplitz system. So they continue the voices' harmonics, and agree with the other channels as each
voice does.
"""

import numpy as np

from flowbss.numerics import Array
from flowbss.numerics.linalg import covariance
from flowbss.numerics.stft import Framing, fast_size

FRAME_SECONDS = 0.512  # it spans the room's echoes, which tie the channels to one another
LONGEST_GAP = FRAME_SECONDS / 2  # the window is divided out, which needs the gap in its middle half
LOADING = 1e-3  # of a bin's power: a covariance from so few frames may be singular


def inpainted(samples: Array, gap: slice, rate: float) -> Array:
    """New values for `samples[0, gap]`, given some seconds of (channels, samples)."""
    from scipy.linalg import solve_toeplitz

    size, count = fast_size(FRAME_SECONDS * rate), gap.stop - gap.start
    levels = samples.std(axis=1, keepdims=True) + 1e-30
    known = samples / levels
    known[0, gap] = 0
    before = (size - count) // 2
    window, inside = np.hanning(size), slice(before, before + count)
    frame = np.fft.rfft(np.pad(known, ((0, 0), (before, size)))[:, gap.start :][:, :size] * window)

    known[:, gap] = 0  # a gap in one channel alone would pass for a source
    covariances = covariance(Framing(size, size // 4).analyse(known))
    powers = np.einsum("fcc->f", covariances).real[:, None, None]
    covariances += (LOADING * powers + 1e-9 * powers.mean() + 1e-30) * np.eye(len(samples))
    precisions = np.linalg.inv(covariances)[:, 0]
    gradient = np.fft.irfft(np.einsum("fc,cf->f", precisions, frame), size)[inside]
    values = solve_toeplitz(np.fft.irfft(precisions[:, 0].real, size)[:count], -gradient)
    return np.asarray(values / window[inside] * levels[0])
