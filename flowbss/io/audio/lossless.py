"""WAV, FLAC, AIFF and the other formats that libsndfile reads well."""

import io
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import soundfile as sf

from flowbss.errors import FlowError
from flowbss.io.audio.chunks import chunks, occurrences, read_at
from flowbss.numerics import Array
from flowbss.values.piecewise import PIECE, Span

JOINED = "it is several files joined end to end: join them in an audio editor"
UNKNOWN_LENGTH = 2**62  # libsndfile reports more samples than this when a header gives no count
# Of the encodings that lose nothing but by rounding.
SAMPLE_BYTES = {"PCM_S8": 1, "PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4}
SAMPLE_BYTES |= {"FLOAT": 4, "DOUBLE": 8}
RAW_BYTES = SAMPLE_BYTES | {"ULAW": 1, "ALAW": 1}

# The size of the samples in WAV, AIFF and AU, and of the whole file in W64 and RF64.
_WRONG_SIZE = re.compile(r"(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)")


class Format(NamedTuple):
    """libsndfile's names for a container and an encoding."""

    container: str
    subtype: str


class SoundFile(sf.SoundFile):  # type: ignore[misc]
    """Takes any file name, and reads straight on: soundfile seeks after every read of a seekable
    file, which fails at the end of a FLAC file of unknown length."""

    def __init__(self, path: Path, *arguments: Any, **options: Any) -> None:
        super().__init__(path if os.name == "nt" else os.fsencode(path), *arguments, **options)

    def seekable(self) -> bool:
        return False


class Lossless:
    """A file's samples. `faults` maps a span of them to what is wrong there."""

    def __init__(self, path: Path) -> None:
        found = {chunk.name: chunk for chunk in chunks(path)}
        if found.keys() & {b"RIFF", b"RF64", b"FORM"} or _is_joined_flac(path):
            raise FlowError(JOINED)
        with SoundFile(path) as file:
            self.rate, self.channels, self.length = file.samplerate, file.channels, file.frames
            self.format = Format(file.format, file.subtype)
            endian, log = file.endian, file.extra_info
        self._path, self.faults = path, dict[Span, str]()
        self._seeks = self.length < UNKNOWN_LENGTH
        self._raw = next((chunk for chunk in found.values() if chunk.excess), None)
        if self._raw:  # libsndfile would stop where the header says
            if self.format.subtype not in RAW_BYTES:
                raise FlowError("its header counts only a part of its samples: convert it to PCM")
            big = self.format.container in ("AIFF", "CAF")
            self._endian = endian if endian != "FILE" else "BIG" if big else "LITTLE"
            self._width = self.channels * RAW_BYTES[self.format.subtype]
            self.length = self._raw.size // self._width
        elif not self._seeks:
            self.length = sum(map(len, self._read(0, UNKNOWN_LENGTH)))
        elif _is_cut_off(log):
            self.faults[self.length - 1, self.length] = cut_off(self.length / self.rate)

    def pieces(self, first: int, stop: int) -> Iterator[Array]:
        """Arrays (samples, channels) from the sample `first` up to `stop`."""
        if not self._raw:
            yield from self._read(first, stop)
            return
        layout = {"samplerate": self.rate, "channels": self.channels, "endian": self._endian}
        layout |= {"format": "RAW", "subtype": self.format.subtype}
        for start in range(first, stop, PIECE):
            place, size = self._raw.start + start * self._width, min(PIECE, stop - start)
            data = io.BytesIO(read_at(self._path, place, size * self._width))
            yield sf.read(data, always_2d=True, **layout)[0]

    def _read(self, first: int, stop: int) -> Iterator[Array]:
        position = 0
        try:
            with SoundFile(self._path) as file:
                position = file.seek(first) if self._seeks and first else 0
                while len(piece := file.read(min(stop - position, PIECE), always_2d=True)):
                    yield piece[max(first - position, 0) :]
                    position += len(piece)
        except sf.LibsndfileError as error:
            raise FlowError(
                f"it is damaged or cut off after {position / self.rate:.1f} s "
                f"({error.error_string.removeprefix('Error : ').rstrip('.')}): copy it again, or "
                "read only that much with --duration"
            ) from None


def _is_joined_flac(path: Path) -> bool:
    starts = occurrences(path, rb"fLaC[\0\x80]\0\0\x22")
    return read_at(path, 0, 4) == b"fLaC" and len(list(starts)) > 1


def cut_off(seconds: float) -> str:
    advice = "if it was cut off in copying, copy it again"
    return f"ends at {seconds:.3f} s, before its header says: {advice}"


def _is_cut_off(log: str) -> bool:
    """Whether the header promises more samples than there are. libsndfile says so only in its log.

    A program that writes to a pipe cannot know the size, and states about 2 or 4 GiB.
    """
    sizes = ((int(stated), int(found)) for stated, found in _WRONG_SIZE.findall(log))
    return any(
        stated > found + 16 and not any(abs(stated - top) < 2**25 for top in (2**31, 2**32))
        for stated, found in sizes
    )
