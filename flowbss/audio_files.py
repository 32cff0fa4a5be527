"""Reading and writing audio files, through libsndfile."""

import io
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile as sf

from flowbss.errors import FlowError, counted
from flowbss.memory import require_memory
from flowbss.numerics import Array
from flowbss.values import Signal

BLOCK = 1 << 16  # samples at a time, so that Ctrl-C is heard
UNKNOWN_LENGTH = 2**62  # libsndfile reports more samples than this when a header gives no count
RIFF_LIMIT = 2**32 - 2**16  # bytes of samples that a 32-bit length leaves room for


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


def read(path: Path, start: float = 0, duration: float | None = None) -> Signal:
    """The channels of one file, from `start` for `duration` seconds or to its end."""
    with opened(path) as file:
        rate = file.samplerate
        first = round(min(start * rate, file.frames))
        count = round(min(np.inf if duration is None else duration * rate, file.frames - first))
        if file.frames < UNKNOWN_LENGTH:
            require_memory(16 * count * file.channels, "reading it")
        if file.format == "MP3" or file.frames > UNKNOWN_LENGTH:  # seeking in these is not exact
            first = sum(block.shape[1] for block in _blocks(file, first))
        elif count:
            file.seek(first)
        if not (blocks := list(_blocks(file, count))):
            from_start = f" from {start:g} s on, as it is {first / rate:g} s long" if first else ""
            raise FlowError(f"it has no samples{from_start}")
        data = np.empty((file.channels, sum(block.shape[1] for block in blocks)))
        return Signal(np.concatenate(blocks, axis=1, out=data), rate)


def _blocks(file: Any, count: int) -> Iterator[Array]:
    """Up to `count` more samples, in blocks of (channels, samples)."""
    while count > 0 and len(block := file.read(min(count, BLOCK), always_2d=True)):
        count -= len(block)
        yield block.T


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
        size = channels * length * {"PCM_16": 2, "PCM_24": 3}.get(self.subtype, 4)
        if size > RIFF_LIMIT and self.container == "AIFF":
            raise FlowError(f"AIFF cannot hold {size / 1e9:.1f} GB: use WAV")
        return self._replace(container="RF64") if size > RIFF_LIMIT and self[0] == "WAV" else self


def write(path: Path, samples: Array, rate: int, form: Format, name: str) -> None:
    """Write samples (channels, length) as they are, signed as ours under the file's `name`."""
    try:
        with sf.SoundFile(
            path, "w", rate, len(samples), form.subtype, format=form.container
        ) as file:
            file.comment = _signature(name)
            for start in range(0, samples.shape[1], BLOCK):
                file.write(samples[:, start : start + BLOCK].T)
    except (sf.LibsndfileError, AssertionError) as error:  # soundfile asserts on a short write
        raise FlowError(f"could not write {name}; is the disk full? {error}") from None


def written_by_us(path: Path) -> bool:
    """Whether flowbss wrote this file, under this name."""
    try:
        with opened(path) as file:
            return bool(file.comment == _signature(path.name))
    except FlowError:
        return False


def _signature(name: str) -> str:
    return f"Written by flowbss as {name!a}"
