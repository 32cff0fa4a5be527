"""Reading and writing audio files, through libsndfile."""

import shlex
from pathlib import Path

import numpy as np
import soundfile as sf

from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.values import Signal

UNKNOWN_LENGTH = 2**62  # libsndfile reports about this many frames when a header gives no count


def read(path: Path, start: float = 0, duration: float | None = None) -> Signal:
    """The channels of one file, from `start` for `duration` seconds or to its end."""
    try:
        with sf.SoundFile(path) as file:
            rate, first = file.samplerate, round(start * file.samplerate)
            if first >= file.frames:
                length = f"is {file.frames / rate:g} s long" if file.frames else "has no samples"
                raise FlowError(length + (f", so it cannot start at {start:g} s" if start else ""))
            if first:
                file.seek(first)
            count = -1 if duration is None else round(duration * rate)
            return Signal(np.ascontiguousarray(file.read(count, always_2d=True).T), rate)
    except sf.LibsndfileError as error:
        converted = shlex.quote(f"{path.with_suffix('')}-converted.wav")
        raise FlowError(
            f"cannot read {path} as audio: {error.error_string} If it is M4A or video, convert it: "
            f"ffmpeg -i {shlex.quote(str(path))} -vn -c:a pcm_f32le {converted}"
        ) from None
    except FlowError as error:
        raise FlowError(f"{path}: {error}") from None


def write(path: Path, samples: Array, rate: int, container: str, subtype: str) -> None:
    """Write samples (channels, length) as they are."""
    sf.write(path, samples.T, rate, subtype, format=container)
