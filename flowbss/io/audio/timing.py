"""What a lossy file's time stamps and header say of the sound that is missing from it."""

import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from flowbss.errors import FlowError
from flowbss.io.audio.chunks import occurrences

UNSTAMPED = {"mp3", "aac", "ac3", "eac3", "dts", "amr", "wav"}  # their times only count the frames
TAGS = (b"ID3", b"TAG", b"APETAGEX")  # which lie among the frames where two MP3s were joined
JITTER = 0.1  # seconds by which a phone's or a browser's time stamps may stray
LOST_FRAME = 0.9  # of the longest frame: where stamps are exact, a larger step means a loss


class Burst(NamedTuple):
    """Frames with no hole among them. The first has the number `frame`, and starts at `position`.

    `offsets` counts by how many samples each frame's time stamp is ahead of its position.
    """

    frame: int
    position: int
    offsets: Counter[int]

    @property
    def offset(self) -> int:
        """The commonest of them."""
        return self.offsets.most_common(1)[0][0]


def find_bursts(
    frames: Iterable[Any], kind: str, rate: int, wanted: float
) -> tuple[list[Burst], int, int]:
    """The bursts in a little over `wanted` samples, their total length, and the longest frame's.

    Among the `frames`, bytes stand for a packet that could not be decoded.
    """
    bursts: list[Burst] = []
    number = position = offset = longest = 0
    failed = None
    for frame in frames:
        if isinstance(frame, bytes):
            failed = failed or frame
            continue
        if kind in UNSTAMPED and failed and not failed.startswith(TAGS) and 0 < position < wanted:
            raise FlowError(
                f"it is damaged at {position / rate:.1f} s, and has no time stamps to tell how "
                "much is lost: copy it again, or read up to there with --duration"
            )
        before, longest = offset, max(longest, frame.samples)
        offset = offset if frame.time is None else round(frame.time * rate) - position
        slack = LOST_FRAME * longest if kind == "ogg" or failed else JITTER * rate
        if not bursts or abs(offset - before) > slack:
            bursts.append(Burst(number, position, Counter()))
        bursts[-1].offsets[offset] += 1
        number, position, failed = number + 1, position + frame.samples, None
        if position > wanted + 2 * rate:
            break
    return bursts, position, longest


def stated_seconds(container: Any, stream: Any, kind: str, path: Path) -> float:
    """How long the sound is by its header, or 0 where FFmpeg only estimates that."""
    if kind == "mp3":  # a Xing header counts the bytes
        headers = occurrences(path, rb"(?:Xing|Info)\0\0\0[\3\7\x0b\x0f]....(....)")
        size = next((int.from_bytes(header[1]) for _, header in headers), 0)
        return math.inf if size > path.stat().st_size else 0
    if kind == "mov":
        return float((stream.duration or 0) * stream.time_base)
    if kind != "matroska":
        return 0
    if (tagged := stream.metadata.get("DURATION", "")).count(":") == 2:
        hours, minutes, seconds = map(float, tagged.split(":"))
        start = float((stream.start_time or 0) * stream.time_base)
        return seconds + 60 * minutes + 3600 * hours - start
    return (container.duration or 0) / 1e6 if len(container.streams) == 1 else 0
