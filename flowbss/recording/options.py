"""What to take from a recording's files, and how to write the result."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from flowbss.blocks.preprocessing.trim import Trim
from flowbss.values.channels import channel_numbers

Channels = str | Sequence[int | str]  # numbers from 0 or names, or as text like "0,2,4-7"


@dataclass(frozen=True)
class FileOptions:
    """The keywords of these names that `separate_files`, `apply` and `batch` share."""

    format: str | None = None
    start: float = 0
    duration: float | None = None
    channels: Channels | None = None
    rate: float | None = None

    @property
    def span(self) -> Trim:
        """`start` and `duration`, with their bounds checked."""
        return Trim(start=self.start, duration=self.duration)

    @property
    def picked(self) -> list[int | str]:
        """`channels`, with `0,2,4-7` as numbers; anything else is a channel's name."""
        if not isinstance(self.channels, str):
            return list(() if self.channels is None else self.channels)
        picked: list[int | str] = []
        for item in map(str.strip, self.channels.split(",") if self.channels else ()):
            if span := re.fullmatch(r"(\d{1,4})(?:-(\d{1,4}))?", item):
                first, last = int(span[1]), int(span[2] or span[1])
                picked += range(first, last + 1) if first <= last else range(first, last - 1, -1)
            else:
                picked.append(item)
        return picked

    def rows(self, count: int) -> list[int]:
        """Those of `count` channels that are asked for, or all."""
        return channel_numbers(self.picked, count) or list(range(count))
