"""Sound, pictures and curves, in forms that a page can hold within itself."""

import base64
import io
from typing import NamedTuple

import numpy as np

from flowbss.numerics import Array
from flowbss.views.plots.reduction import below_peak, envelope, frame_size, short_time_power
from flowbss.views.plots.signals import RANGE_DB

PLAYABLE_RATES = (8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000)
HIGHEST_HZ = 8000  # above this, speech and music leave a linear spectrogram nearly blank
WEBP = {"method": 2}  # twice as quick as the default, and hardly larger


class Trace(NamedTuple):
    """A line for an SVG of 1000 by 100, and the values at its top and bottom edges."""

    points: str
    top: float
    bottom: float


def data_uri(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def playable(samples: Array, rate: float) -> str:
    """(channels, length) within -1 and 1 as WAV.

    A lossy codec would add artefacts of its own, and Chromium cannot seek in some FLAC files.
    """
    import soundfile
    import soxr

    played = next((each for each in PLAYABLE_RATES if each >= rate), PLAYABLE_RATES[-1])
    frames = samples.T if played == rate else soxr.resample(samples.T, rate, played)
    file = io.BytesIO()
    soundfile.write(file, frames.clip(-1, 1), played, "PCM_16", format="WAV")
    return data_uri(file.getvalue(), "audio/wav")


def spectrograms(signals: Array, rate: float) -> list[str]:
    """A picture of each row of (count, length), up to HIGHEST_HZ and on one scale."""
    from matplotlib.image import imsave

    size = frame_size(rate, signals.shape[1])
    bins = round(min(HIGHEST_HZ / rate, 0.5) * size) + 1
    pictures = []
    for levels in below_peak(np.array([short_time_power(row, size)[:bins] for row in signals])):
        file = io.BytesIO()
        imsave(file, levels[::-1], -RANGE_DB, 0, "magma", format="webp", pil_kwargs=WEBP)
        pictures.append(data_uri(file.getvalue(), "image/webp"))
    return pictures


def trace(values: Array) -> Trace:
    """`values` (length,) from edge to edge."""
    positions, heights = envelope(values if len(values) > 1 else values.repeat(2))
    top, bottom = float(heights.max()), float(heights.min())
    xs = 1000 * positions / positions[-1]
    ys = 100 * (top - heights) / (top - bottom) if top > bottom else np.full(len(xs), 50)
    return Trace(" ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True)), top, bottom)
