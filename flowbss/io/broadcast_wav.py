"""The `bext` chunk of Broadcast WAV (EBU Tech 3285). Editors place a track by its time stamp."""

import struct
from pathlib import Path

TIME_REFERENCE = 338  # where in the chunk: samples since midnight


def copy_stamp(source: Path, target: Path, later: int) -> None:
    """Give a WAV file the chunk that `source` may have, for a start `later` samples into it."""
    if len(chunk := _chunk(source)) < TIME_REFERENCE + 8:
        return
    (stamp,) = struct.unpack_from("<Q", chunk, TIME_REFERENCE)
    struct.pack_into("<Q", chunk, TIME_REFERENCE, (stamp + later) % 2**64)
    with target.open("r+b") as file:
        if file.read(4) == b"RIFF":
            file.write(bytes(file.seek(0, 2) % 2))  # chunks start at even places
            file.write(struct.pack("<4sI", b"bext", len(chunk)) + chunk + bytes(len(chunk) % 2))
            size = file.tell() - 8
            file.seek(4)
            file.write(struct.pack("<I", size))


def _chunk(path: Path) -> bytearray:
    with path.open("rb") as file:
        if file.read(12)[:4] in (b"RIFF", b"RF64"):
            while len(header := file.read(8)) == 8:
                name, size = struct.unpack("<4sI", header)
                if name == b"bext":
                    return bytearray(file.read(min(size, 1 << 15)))
                file.seek(size + size % 2, 1)
    return bytearray()
