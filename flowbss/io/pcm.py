"""Raw interleaved PCM, as arecord, sox and ffmpeg pipe it."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from flowbss.errors import FlowError, suggest
from flowbss.numerics import Array

WIDTHS = {"s16le": 2, "s24le": 3, "s32le": 4, "f32le": 4}  # bytes a sample, by ffmpeg's names
READ_SIZE = 1 << 16  # bytes: what a pipe holds on Linux
# Signatures too long for samples to match by chance: WAV, AIFF, FLAC, Ogg, MP3, AU, CAF and MP4.
HEADER = re.compile(
    rb"(RIFF|RF64)....WAVE|FORM....AIF|fLaC|OggS|ID3[\2-\4]\0|\.snd|caff|....ftyp", re.DOTALL
)
HEADER_BYTES = 12
TELLING_BYTES = 1024  # of sound, from which the width of its samples can be told


class Pcm:
    """Turns bytes into samples (channels, count) with full scale at 1, and back.

    It counts the samples that it had to clip, and the bytes of a last frame that was cut short.
    """

    def __init__(self, name: str) -> None:
        if name not in WIDTHS:
            raise FlowError(f"there is no sample format `{name}`: {suggest(name, WIDTHS)}")
        self._width, self._is_float = WIDTHS[name], name.startswith("f")
        self.clipped = self.left_over = 0

    def chunks(self, read: Callable[[int], bytes], channels: int) -> Iterator[Array]:
        """The samples as they arrive. A `read` may end anywhere, even inside a sample."""
        waiting, opening, sample, frame = b"", b"", b"", channels * self._width
        while data := read(READ_SIZE):
            waiting += data
            if HEADER.match(opening := (opening + data[:HEADER_BYTES])[:HEADER_BYTES]):
                raise FlowError(
                    "the input starts with a file's header: give raw PCM (`-t raw` for arecord "
                    "and sox, `-f s16le` for ffmpeg), or use `flowbss separate` for a file"
                )
            if self._width == 3 and len(sample) < TELLING_BYTES and any(data):
                sample += data
                if len(sample) >= TELLING_BYTES and _has_padding(sample):
                    raise FlowError(
                        "the input has four bytes a sample, as ALSA's S24_LE has, but s24le has "
                        "three: record with `-f S24_3LE`, or with `-f S32_LE` for s32le"
                    )
            whole = len(waiting) // frame * frame
            yield self._decode(waiting[:whole]).reshape(-1, channels).T
            waiting = waiting[whole:]
        self.left_over = len(waiting)

    def encode(self, samples: Array) -> bytes:
        """Integers stop at full scale, and never wrap round."""
        if self._is_float:
            values, high = samples.T, float(np.finfo(np.float32).max)
            low = -high
        else:
            scale = 2.0 ** (8 * self._width - 1)
            values, low, high = np.rint(samples.T * scale), -scale, scale - 1
        held = np.clip(values, low, high)
        self.clipped += int(np.count_nonzero(held != values))
        words = held.astype("<f4" if self._is_float else "<i4", order="C")
        return words.view(np.uint8).reshape(-1, 4)[:, : self._width].tobytes()

    def _decode(self, data: bytes) -> Array:
        if self._is_float:
            if not np.isfinite(floats := np.frombuffer(data, "<f4")).all():
                raise FlowError("the input has samples that are not numbers: check --format")
            return floats
        words = np.zeros((len(data) // self._width, 4), np.uint8)
        words[:, 4 - self._width :] = np.frombuffer(data, np.uint8).reshape(-1, self._width)
        return np.asarray(words.view("<i4") / 2.0**31)


def _has_padding(data: bytes) -> bool:
    """Whether every fourth byte only holds a sign, while others vary as sound does."""
    values = [set(data[place::4]) for place in range(4)]
    return any(each <= {0, 255} for each in values) and max(map(len, values)) > 16
