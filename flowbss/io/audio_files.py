"""Reading and writing audio files, through libsndfile."""

import io
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile as sf

from flowbss.errors import FlowError, counted
from flowbss.io.broadcast_wav import copy_stamp
from flowbss.numerics import Array
from flowbss.values.piecewise import PIECE, Piecewise, Shape
from flowbss.values.signals import check_finite

AUDIO_SUFFIXES = {
    ".wav",
    ".w64",
    ".rf64",
    ".flac",
    ".aif",
    ".aiff",
    ".au",
    ".caf",
    ".ogg",
    ".opus",
    ".mp3",
}
UNKNOWN_LENGTH = 2**62  # libsndfile reports more samples than this when a header gives no count
RIFF_LIMIT = 2**32 - 2**16  # bytes of samples that a 32-bit length leaves room for
SAMPLE_BYTES = {  # of the encodings that lose nothing but by rounding
    "PCM_S8": 1,
    "PCM_U8": 1,
    "PCM_16": 2,
    "PCM_24": 3,
    "PCM_32": 4,
    "FLOAT": 4,
    "DOUBLE": 8,
}

# The size of the samples in WAV, AIFF and AU, and of the whole file in W64 and RF64.
_WRONG_SIZE = re.compile(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)")


class _Stream(sf.SoundFile):  # type: ignore[misc]
    """Reads straight on. soundfile seeks after every read of a seekable file, which corrupts MP3
    and fails at the end of a FLAC file of unknown length."""

    def seekable(self) -> bool:
        return False


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The file for reading. Whatever goes wrong inside is reported with its path."""
    try:
        with _Stream(path) as file:
            yield file
    except (sf.LibsndfileError, TypeError) as error:
        converted = shlex.quote(f"{path.with_suffix('')}-converted.wav")
        cause = str(getattr(error, "error_string", error)).rstrip(".")
        raise FlowError(
            f"cannot read {path} as audio ({cause}); if it is M4A or video, convert it: "
            f"ffmpeg -i {shlex.quote(str(path))} -vn -c:a pcm_f32le {converted}"
        ) from None
    except FlowError as error:
        raise FlowError(f"{path}: {error}") from None


class AudioFile(Piecewise):
    """The channels of one file, from `start` for `duration` seconds or to its end, left on disk."""

    def __init__(self, path: Path, start: float = 0, duration: float | None = None) -> None:
        self.path = path
        with opened(path) as file:
            rate, self.tags = file.samplerate, file.copy_metadata()
            self.first = round(min(start * rate, file.frames))
            count = round(min(np.inf if duration is None else duration * rate, file.frames))
            stop = min(self.first + count, file.frames)
            # In these, neither the stated length nor a seek is exact.
            self._seeks = file.format != "MP3" and file.frames < UNKNOWN_LENGTH
            if not self._seeks:
                stop = _skip(file, stop)
            if stop <= self.first:
                from_start = f" from {start:g} s on, as it is {stop / rate:g} s long"
                raise FlowError(f"it has no samples{from_start if stop else ''}")
            self.shape = Shape(file.channels, stop - self.first, rate)
            self.broken_end = stop / rate if stop == file.frames and _is_cut_off(file) else None

    def pieces(self) -> Iterator[Array]:
        with opened(self.path) as file:
            position = file.seek(self.first) if self._seeks else _skip(file, self.first)
            for piece in _pieces(file, self.shape.length):
                check_finite(piece, self.shape.rate, position)
                position += piece.shape[1]
                yield piece


def _is_cut_off(file: Any) -> bool:
    """Whether the header promises more samples than there are. libsndfile says so only in its log.

    A program that writes to a pipe cannot know the size, and states about 2 or 4 GiB.
    """
    sizes = ((int(stated), int(found)) for stated, found in _WRONG_SIZE.findall(file.extra_info))
    return any(
        stated > found + 16 and not any(abs(stated - top) < 2**25 for top in (2**31, 2**32))
        for stated, found in sizes
    )


def _pieces(file: Any, count: int) -> Iterator[Array]:
    """Up to `count` more samples, in pieces of (channels, samples)."""
    done = 0
    try:
        while done < count and len(piece := file.read(min(count - done, PIECE), always_2d=True)):
            done += len(piece)
            yield np.ascontiguousarray(piece.T)
    except sf.LibsndfileError as error:
        raise FlowError(
            f"it is damaged or cut off after {done / file.samplerate:.1f} s of reading "
            f"({error.error_string.removeprefix('Error : ').rstrip('.')}): copy it again, or "
            "read only that much with --duration"
        ) from None


def _skip(file: Any, count: int) -> int:
    """Read past `count` samples, and say how many there were."""
    return sum(piece.shape[1] for piece in _pieces(file, count))


class Format(NamedTuple):
    """libsndfile's names for a container and an encoding."""

    container: str
    subtype: str

    def holding(self, channels: int, length: int, rate: float) -> "Format":
        """This format, or RF64 for a long WAV. Raises if it cannot hold such a signal."""
        if rate != int(rate):
            raise FlowError(f"an audio file needs a whole number as its rate, not {rate}")
        try:
            with sf.SoundFile(
                io.BytesIO(), "w", int(rate), channels, self.subtype, format=self.container
            ) as trial:
                trial.write(np.zeros((1, channels)))
        except sf.LibsndfileError:
            raise FlowError(
                f"{self.container} cannot hold {counted(channels, 'channel')} at {rate:g} Hz: "
                "use WAV"
            ) from None
        size = channels * length * SAMPLE_BYTES.get(self.subtype, 4)
        if size > RIFF_LIMIT and self.container == "AIFF":
            raise FlowError(f"AIFF cannot hold {size / 1e9:.1f} GB: use WAV")
        return self._replace(container="RF64") if size > RIFF_LIMIT and "WAV" in self[0] else self


def write(
    path: Path, signal: Piecewise, gain: float, form: Format, name: str, like: AudioFile | None
) -> None:
    """Write `signal` times `gain`. Messages call the file `name`."""
    rate, channels = int(signal.shape.rate), signal.shape.channels
    try:
        with sf.SoundFile(path, "w", rate, channels, form.subtype, format=form.container) as file:
            for tag, text in (like.tags if like else {}).items():
                setattr(file, tag, text)
            for piece in signal.pieces():
                file.write(piece.T * gain)
    except (sf.LibsndfileError, AssertionError) as error:  # soundfile asserts on a short write
        raise FlowError(f"could not write {name}; is the disk full? {error}") from None
    if like:
        copy_stamp(like.path, path, like.first)
