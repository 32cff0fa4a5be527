"""MP3, Ogg, AAC and the sound of videos, through FFmpeg's decoders.

Neither the length that such a file states nor a seek in it is exact. So it is decoded once to find
its length and its holes, and then from its start each time that it is read.
"""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np

from flowbss.errors import FlowError, counted
from flowbss.io.audio.chunks import mp4_boxes
from flowbss.io.audio.lossless import JOINED, Format, cut_off
from flowbss.io.audio.ogg import IN_VORBIS_ORDER, VORBIS_ORDER, WHOLE_FILE, Link, links
from flowbss.io.audio.timing import JITTER, UNSTAMPED, find_bursts, stated_seconds
from flowbss.numerics import Array
from flowbss.values.piecewise import PIECE, Span

# Only formats that hold their own sound: a playlist would have FFmpeg open whatever it names.
DEMUXERS = (
    "aac,ac3,aiff,amr,ape,asf,avi,caf,dts,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,mxf,ogg,"
    "tta,w64,wav,wv"
)
LONGEST_HOLE = 3600  # seconds: a longer leap of the time stamps is damage, not a dropout
BROADCAST_START = 10  # seconds: an Ogg that starts later was cut from a broadcast, and lost nothing
MATROSKA_SLACK = 0.5  # seconds by which its stated length may exceed its sound
OPUS_RATES = (8000, 12_000, 16_000, 24_000, 48_000)
# Through AAC and Opus, one channel twice differs by -41 dB at most in these bands, and microphones
# 1 cm apart by -19 dB or more. Higher up, the codecs put noise of their own into each channel.
MONO_BANDS, MONO_DB = (100, 400, 1200, 3500), -35


@contextmanager
def opened(path: Path, link: Link = WHOLE_FILE) -> Iterator[tuple[Any, Any]]:
    """The container, and its main sound track."""
    address = f"subfile,,start,{link.start},end,{link.stop},,:file:{path}"
    options = {"format_whitelist": DEMUXERS, "protocol_whitelist": "subfile,file"}
    try:
        with av.open(address, options=options) as container:
            if (stream := container.streams.best("audio")) is None:
                raise FlowError("it has no sound track that can be decoded")
            yield container, stream
    except av.FFmpegError as error:
        raise FlowError(
            f"cannot read it as audio ({error.strerror}): it is of another kind, or damaged, or "
            "an MP4 that was cut off before its index"
        ) from None


class Lossy:
    """A file's samples, of which the first `seconds` are checked. `faults` is as for Lossless."""

    format = Format("", "")  # none of libsndfile's

    def __init__(self, path: Path, seconds: float) -> None:
        self._path, self._links, self.faults = path, links(path), dict[Span, str]()
        with opened(path, self._links[0]) as (container, stream):
            boxes = list(mp4_boxes(path) if container.format.name.startswith("mov") else ())
            if boxes.count(b"moov") > 1 and b"moof" not in boxes:  # FFmpeg reads only the first
                raise FlowError(JOINED)
            codec, tags = stream.codec_context, stream.metadata
            self.rate = self._decoded_rate = int(codec.sample_rate)
            self.channels, lossless = codec.channels, codec.codec.lossless
            self._skipped = 0
            if codec.name == "opus":  # always decoded at 48 kHz, but it notes the original's rate
                self._skipped, noted = struct.unpack_from("<10xHI", codec.extradata or bytes(16))
                self.rate = next((rate for rate in OPUS_RATES if rate >= noted > 0), self.rate)
            if len(container.streams.audio) > 1:
                self.faults[0, 2**63] = (
                    f"has {len(container.streams.audio)} sound tracks, and only its main one, of "
                    f"{counted(self.channels, 'channel')}, is read"
                )
        if not self.rate or not self.channels:
            raise FlowError("cannot read it as audio: it is of another kind, or damaged")
        self._order = list(range(self.channels))
        if tags.get("ENCODER") == "libsndfile" and IN_VORBIS_ORDER not in tags.get("SOFTWARE", ""):
            self._order = VORBIS_ORDER.get(self.channels, self._order)  # it keeps the order given
        self._holes: dict[tuple[Link, int], int] = {}  # samples that are missing before a frame
        self._lengths: dict[Link, int] = {}
        self._decoded = 0
        for link in self._links:
            if self._decoded <= seconds * self._decoded_rate:
                self._survey(link, seconds)
        self.length = self._at(self._decoded)
        alike = (_is_mono(piece, self.rate) for piece in self.pieces(0, self.length))
        if self.channels == 2 and not lossless and self.rate >= 8000 and all(alike):
            self._order = [0, 0]  # the codec's noise must not pass for a second microphone

    def pieces(self, first: int, stop: int) -> Iterator[Array]:
        """Arrays (samples, channels) from the sample `first` up to `stop`."""
        each = (_within(self._samples(link), 0, length) for link, length in self._lengths.items())
        pieces = _gathered(chain.from_iterable(each))
        if self.rate != self._decoded_rate:
            pieces = self._resampled(pieces)
        return (piece[:, self._order] for piece in _within(pieces, first, stop))

    def _survey(self, link: Link, seconds: float) -> None:
        """Add one link's length, holes and faults."""
        rate, begin = self._decoded_rate, self._decoded
        with opened(self._path, link) as (container, stream):
            kind, wanted = container.format.name.partition(",")[0], seconds * rate - begin
            frames = self._frames(container, stream)
            bursts, length, longest = find_bursts(frames, kind, rate, wanted)
            start = float((stream.start_time or 0) * stream.time_base)
            stated = stated_seconds(container, stream, kind, self._path)
        if link.samples is not None:
            start = start if start > BROADCAST_START else 0
            stated = (link.samples - self._skipped) / rate - start
        if kind == "mov" and [burst.frame for burst in bursts[:2]] == [0, 1]:
            # A fragmented MP4 draws out its first, empty frame until the picture starts.
            late = bursts[1].offset / rate - start
            bursts, start, stated = bursts[1:], start + late, stated - late
        whole, before = length <= wanted + rate, round(start * rate)
        for burst in bursts if kind not in UNSTAMPED else ():
            if (hole := burst.offset - before) > (longest / 2 if burst.frame else JITTER * rate):
                self._add_hole(link, burst.frame, self._decoded + burst.position, hole)
                self._decoded += hole
            before = burst.offset
        self._decoded += length
        missing = stated * rate - (self._decoded - begin)
        if whole and kind in ("mov", "ogg") and -2 * longest < missing < 0:
            self._decoded += round(missing)  # the last frame was filled up
        self._lengths[link] = self._decoded - begin
        if whole and missing > (MATROSKA_SLACK if kind == "matroska" else JITTER) * rate:
            end = cut_off(self._decoded / rate)
            self.faults[self._at(self._decoded) - 1, 2**63] = end

    def _add_hole(self, link: Link, frame: int, place: int, size: int) -> None:
        start, seconds = place / self._decoded_rate, size / self._decoded_rate
        if seconds > LONGEST_HOLE:
            raise FlowError(f"it is damaged: its time stamps leap {seconds:.0f} s at {start:.1f} s")
        self._holes[link, frame] = size
        self.faults[self._at(place), self._at(place + size)] = (
            f"is damaged: {seconds:.2f} s are missing at {start:.2f} s, and are read as silence"
        )

    def _at(self, decoded: int) -> int:
        return round(decoded * self.rate / self._decoded_rate)

    def _frames(self, container: Any, stream: Any) -> Iterator[Any]:
        """Each decoded frame, or the bytes of a packet that is damaged."""
        for packet in container.demux(stream):
            if container.format.name == "mp3" and bytes(packet)[:1] not in b"\xff":
                yield bytes(packet)  # the decoder skips zeros before a frame without a word
            if packet.size and (container.format.name, stream.name) == ("ogg", "vorbis"):
                packet = _untrimmed(packet)
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                frames = []
                yield bytes(packet)
            for frame in frames:
                found = frame.layout.nb_channels, frame.sample_rate
                if found != (self.channels, self._decoded_rate):
                    raise FlowError(
                        f"it changes from {counted(self.channels, 'channel')} at "
                        f"{self._decoded_rate} Hz to {found[0]} at {found[1]} Hz: it is damaged, "
                        "or several files joined end to end, which must be given one by one"
                    )
                yield frame

    def _samples(self, link: Link) -> Iterator[Array]:
        with opened(self._path, link) as (container, stream):
            interleave = av.AudioResampler("dbl")
            frames = (f for f in self._frames(container, stream) if not isinstance(f, bytes))
            for number, frame in enumerate(frames):
                for left in range(self._holes.get((link, number), 0), 0, -PIECE):
                    yield np.zeros((min(left, PIECE), self.channels))
                for packed in interleave.resample(frame):
                    yield packed.to_ndarray().reshape(-1, self.channels)

    def _resampled(self, pieces: Iterable[Array]) -> Iterator[Array]:
        import soxr

        stream = soxr.ResampleStream(self._decoded_rate, self.rate, self.channels, "float64")
        for piece in pieces:
            yield stream.resample_chunk(piece)
        yield stream.resample_chunk(np.zeros((8, self.channels)), last=True)


def _untrimmed(packet: Any) -> Any:
    """Without its note of what to drop at the end, which FFmpeg gets wrong in a short Ogg."""
    bare = av.Packet(bytes(packet))
    bare.pts, bare.time_base = packet.pts, packet.time_base
    return bare


def _within(parts: Iterator[Array], first: int, stop: int) -> Iterator[Array]:
    position = 0
    while position < stop and (part := next(parts, None)) is not None:
        yield part[max(first - position, 0) : stop - position]
        position += len(part)


def _gathered(parts: Iterable[Array]) -> Iterator[Array]:
    held, count = [], 0
    for part in parts:
        held.append(part)
        if (count := count + len(part)) >= PIECE:
            yield np.vstack(held)
            held, count = [], 0
    if held:
        yield np.vstack(held)


def _is_mono(piece: Array, rate: float) -> bool:
    """Whether the two channels of `piece` differ by no more than a codec's noise."""
    left, right = np.fft.rfft(piece.T * np.hanning(len(piece)), PIECE * 2)
    edges = np.searchsorted(np.fft.rfftfreq(PIECE * 2, 1 / rate), MONO_BANDS)
    differences, powers = (np.add.reduceat(abs(x) ** 2, edges)[:-1] for x in (left - right, left))
    return bool(np.all(differences <= 10 ** (MONO_DB / 10) * powers + 1e-20))
