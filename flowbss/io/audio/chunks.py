"""The chunks of WAV-like files. libsndfile trusts their sizes, which recorders get wrong."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_WAV, _AIFF = (12, "<4sI"), (12, ">4sI")  # where the first chunk lies, and the form of its header
LAYOUTS = {b"RIFF": _WAV, b"RF64": _WAV, b"RIFX": _AIFF, b"FORM": _AIFF, b"caff": (8, ">4sQ")}
BEFORE_SAMPLES = {b"SSND": 8, b"caff": 4}  # bytes, by chunk or by format
BLOCK = 1 << 20  # bytes that are searched at a time
GLANCE = 4096  # bytes of zeros that are taken for padding, and not for silence


class Chunk(NamedTuple):
    """Its contents are `size` bytes from `start`. The header fails to count the last `excess`."""

    name: bytes
    start: int
    size: int
    excess: int = 0


def read_at(path: Path, start: int, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(size)


def occurrences(path: Path, pattern: bytes) -> Iterator[tuple[int, re.Match[bytes]]]:
    """Each place where a short `pattern` matches, and the match."""
    for start in range(0, path.stat().st_size, BLOCK):
        matches = re.finditer(pattern, read_at(path, start, BLOCK + 64), re.DOTALL)
        yield from ((start + match.start(), match) for match in matches if match.start() < BLOCK)


def chunks(path: Path) -> Iterator[Chunk]:
    """Those of a WAV, RF64, AIFF or CAF file, with the true size of the samples."""
    if (kind := read_at(path, 0, 4)) not in LAYOUTS:
        return
    (position, form), long_size = LAYOUTS[kind], 0
    width, end = struct.calcsize(form), path.stat().st_size
    while len(header := read_at(path, min(position, end), width)) == width and any(header):
        (name, size), start, excess = struct.unpack(form, header), position + width, 0
        if name == b"ds64":
            long_size = int.from_bytes(read_at(path, start + 8, 8), "little")
        if name in (b"data", b"SSND"):
            lead = BEFORE_SAMPLES.get(name) or BEFORE_SAMPLES.get(kind, 0)
            start, size = start + lead, max((long_size if kind == b"RF64" else size) - lead, 0)
            # A 32-bit size wraps round. Failing that, the samples go on to the end of the file.
            rest = end - start
            ends = (n for n in range(size, rest + 1, 2**32) if _samples_end(path, start + n, form))
            excess = max(next(ends, rest) - size, 0)
        yield Chunk(name, start, size + excess, excess)
        position = start + size + excess + (size + excess) % 2 * (kind != b"caff")


def mp4_boxes(path: Path) -> Iterator[bytes]:
    """The names of the outermost chunks of an MP4, M4A or MOV file."""
    position, end = 0, path.stat().st_size
    while position + 16 <= end:
        size, name, long_size = struct.unpack(">I4sQ", read_at(path, position, 16))
        yield name
        if (size := long_size if size == 1 else size) < 8:  # 0 stands for all the rest
            return
        position += size


def _samples_end(path: Path, position: int, form: str) -> bool:
    """Whether what follows is a chunk, a tag, padding or nothing, and so not more sound."""
    after, rest = read_at(path, position, GLANCE), path.stat().st_size - position
    if rest < 16 or not any(after + read_at(path, position + max(rest - GLANCE, 0), GLANCE)):
        return True
    for skipped in (0, 1):  # a chunk of odd size should be padded
        name, size = struct.unpack_from(form, after, skipped)
        if re.fullmatch(rb"[\w ]{4}", name) and (size <= rest or name in (b"LIST", b"iXML")):
            return True
    is_id3v1 = after.startswith(b"TAG") and rest == 128
    return is_id3v1 or bool(re.match(rb"\0?(ID3[\2-\4]\0|APETAGEX)", after))
