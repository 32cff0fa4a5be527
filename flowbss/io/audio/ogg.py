"""What is particular to Ogg: files that are chained end to end, and the order of channels."""

import math
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from flowbss.io.audio.chunks import occurrences, read_at

# Which of WAV's channels lies in each place of an Ogg file (Vorbis I, section 4.3.9).
VORBIS_ORDER = {
    3: [0, 2, 1],
    5: [0, 2, 1, 3, 4],
    6: [0, 2, 1, 4, 5, 3],
    7: [0, 2, 1, 5, 6, 4, 3],
    8: [0, 2, 1, 6, 7, 4, 5, 3],
}
IN_VORBIS_ORDER = "flowbss, in Vorbis channel order"


class Link(NamedTuple):
    """One of several chained Ogg files: its range of bytes, and how many samples it states."""

    start: int = 0
    stop: int = 0
    samples: float | None = None


WHOLE_FILE = Link()


def links(path: Path) -> list[Link]:
    """The whole file, or each Ogg that was joined into it (RFC 3533, sections 4 and 6)."""
    first_page, last_page = 2, 4
    if read_at(path, 0, 4) != b"OggS":
        return [WHOLE_FILE]
    starts, ends, streams, flags = [0], [0.0], [0], first_page
    for place, page in occurrences(path, rb"OggS\0([\0-\7])(.{8})"):
        if page[1][0] & first_page and not flags & first_page:
            starts, ends, streams = [*starts, place], [*ends, 0], [*streams, 0]
        flags = page[1][0]
        streams[-1] += bool(flags & first_page)
        samples = int.from_bytes(page[2], "little") * (streams[-1] == 1)  # not a video's count
        ends[-1] = samples if flags & last_page else math.inf
    return list(map(Link, starts, chain(starts[1:], [0]), ends))
