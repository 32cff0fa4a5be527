"""How flowbss knows an audio file for its own, and unedited: a comment with its name and checksum.

The comment lies before the sound, so it is written with a blank, which `seal` then fills in.
"""

import zlib
from pathlib import Path
from typing import BinaryIO

BLANK = "0" * 8
HEAD = 1 << 16  # bytes within which the comment lies


def comment(name: str, checksum: str = BLANK) -> str:
    return f"Written by flowbss as {name!a}, CRC-32 {checksum}"


def seal(path: Path, name: str) -> None:
    """Put the checksum into a file that was written with `comment(name)`."""
    with path.open("r+b") as file:
        head = bytearray(file.read(HEAD))
        end = head.index(blank := comment(name).encode()) + len(blank)
        head[end - len(BLANK) : end] = _checksum(file, end).encode()
        if head.startswith(b"OggS"):
            _mend_ogg_page(head, head.rindex(b"OggS", 0, end - len(blank)))
        file.seek(0)
        file.write(head)


def is_sealed(path: Path) -> bool:
    """Whether flowbss wrote this file under this name. An editor may keep the comment, but not
    the bytes that follow it."""
    lead = comment(path.name, "").encode()
    try:
        with path.open("rb") as file:
            before, found, after = file.read(HEAD).partition(lead)
            end = len(before) + len(lead) + len(BLANK)
            return bool(found) and after.startswith(_checksum(file, end).encode())
    except OSError:
        return False


def _checksum(file: BinaryIO, start: int) -> str:
    file.seek(start)
    crc = 0
    while piece := file.read(1 << 20):
        crc = zlib.crc32(piece, crc)
    return f"{crc:08x}"


def _mend_ogg_page(data: bytearray, start: int) -> None:
    """An Ogg page has a checksum of its own (RFC 3533, section 6)."""
    table = data[start + 27 :][: data[start + 26]]
    data[start + 22 : start + 26] = bytes(4)
    crc = 0
    for byte in data[start : start + 27 + len(table) + sum(table)]:
        crc ^= byte << 24
        for _ in range(8):
            crc = (crc << 1) ^ (0x104C11DB7 if crc >> 31 else 0)
    data[start + 22 : start + 26] = crc.to_bytes(4, "little")
