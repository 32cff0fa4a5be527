"""Carrying a track's time stamp, markers and tags over to the file that is made from it."""

import re
import shutil
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from flowbss.errors import FlowError
from flowbss.io.audio.chunks import LAYOUTS, chunks, read_at

# What describes the recording. Other chunks describe the samples, or an editor's view of them.
KEPT = re.compile(rb"bext|iXML|axml|cue |LIST|cart|_PMX|id3 |ID3 |NAME|AUTH|ANNO|\(c\) |COMT|MARK")
TAGS = ("title", "artist", "album", "date", "comment", "genre", "copyright", "license", "track")
TIME_REFERENCE = 338  # where in `bext`: samples since midnight (EBU Tech 3285)
IXML_STAMPS = rb"(<(\w*(?:SINCE_MIDNIGHT|TIME_REFERENCE))_LOW?>)\s*(\d+)"
PEAK_DATE = 4  # where in `PEAK`
FLAC_KEPT = (4, 6)  # tags and pictures


def text_tags(path: Path) -> dict[str, str]:
    """The tags that every format has, by libsndfile's names, for a file of another kind."""
    from flowbss.io.audio.lossy import opened

    found = {}
    with suppress(FlowError), opened(path) as (container, stream):  # a kind that FFmpeg lacks
        found = {key.lower(): text for key, text in (container.metadata | stream.metadata).items()}
    # Bytes that were not UTF-8 are Latin-1, as Windows writes into a WAV.
    return {
        tag.replace("track", "tracknumber"): re.sub(
            "[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), found[tag]
        )
        for tag in TAGS
        if found.get(tag)
    }


def copy_chunks(source: Path, target: Path, later: int) -> None:
    """Between two WAV or two AIFF files, where `target` starts `later` samples into `source`."""
    form = LAYOUTS[kind := read_at(target, 0, 4)][1]
    with target.open("r+b") as file:
        for name, start, size, _ in chunks(source):
            if KEPT.fullmatch(name):
                data = _shifted(name, bytearray(read_at(source, start, size)), later)
                file.write(bytes(file.seek(0, 2) % 2))  # chunks start at even places
                file.write(struct.pack(form, name, len(data)) + data + bytes(len(data) % 2))
        size = file.seek(0, 2) - 8
        file.seek(20 if kind == b"RF64" else 4)
        file.write(struct.pack("<Q" if kind == b"RF64" else f"{form[0]}I", size))


def label_channels(target: Path, source: Path | None) -> None:
    """Give a WAV the loudspeakers of `source`, or none: libsndfile calls any six channels 5.1."""
    place, given = _speaker_mask(target), source and _speaker_mask(source)
    if place:
        with target.open("r+b") as file:
            file.seek(place)
            file.write(read_at(source, given, 4) if source and given else bytes(4))


def clear_time_of_writing(target: Path) -> None:
    """libsndfile dates the peaks of a float file, so equal samples would give unequal files."""
    for peaks in (chunk for chunk in chunks(target) if chunk.name == b"PEAK"):
        with target.open("r+b") as file:
            file.seek(peaks.start + PEAK_DATE)
            file.write(bytes(4))


def copy_flac_blocks(source: Path, target: Path) -> None:
    """Give one FLAC file the tags and pictures of another. They come before the sound."""
    kept = [block for block in _flac_blocks(source) if block[0] in FLAC_KEPT]
    own = list(_flac_blocks(target))
    blocks = [own[0], *kept]
    with target.open("r+b") as file, TemporaryFile(dir=target.parent) as sound:
        file.seek(4 + sum(4 + len(data) for _, data in own))
        shutil.copyfileobj(file, sound)
        file.seek(4)
        for number, (kind, data) in enumerate(blocks, 1):
            file.write(bytes([kind + 128 * (number == len(blocks))]) + len(data).to_bytes(3) + data)
        sound.seek(0)
        shutil.copyfileobj(sound, file)
        file.truncate()


def _flac_blocks(path: Path) -> Iterator[tuple[int, bytes]]:
    with path.open("rb") as file:
        header = b"\0" if file.read(4) == b"fLaC" else b"\x80"
        while header[0] < 128 and (header := file.read(4)):
            yield header[0] % 128, file.read(int.from_bytes(header[1:]))


def _speaker_mask(path: Path) -> int | None:
    """Where it lies, in a WAV of the extensible kind."""
    starts = (chunk.start for chunk in chunks(path) if chunk.name == b"fmt ")
    return next((start + 20 for start in starts if read_at(path, start, 2) == b"\xfe\xff"), None)


def _shifted(name: bytes, data: bytearray, later: int) -> bytearray:
    """Stamps come later, and markers earlier. Those before the start gather at it."""

    def move(form: str, place: int, by: int) -> None:
        if place + struct.calcsize(form) <= len(data):
            value = max(struct.unpack_from(form, data, place)[0] + by, 0)
            struct.pack_into(form, data, place, value % 2**64)

    if name == b"bext":
        move("<Q", TIME_REFERENCE, later)
    elif name == b"cue ":
        for point in range(4, len(data), 24):
            move("<I", point + 4, -later)
            move("<I", point + 20, -later)
    elif name == b"MARK":
        place = 2
        while place + 6 < len(data):
            move(">I", place + 2, -later)
            place += 8 + data[place + 6] // 2 * 2
    elif name == b"iXML" and later:
        for opening, stamp, low in re.findall(IXML_STAMPS, data):
            carry, low = divmod(int(low) + later, 2**32)
            data = bytearray(re.sub(opening + rb"\s*\d+", opening + b"%d" % low, data))
            if high := re.search(rb"<%b_HI(?:GH)?>\s*(\d+)" % stamp, data):
                data[slice(*high.span(1))] = b"%d" % (int(high[1]) + carry)
    return data
