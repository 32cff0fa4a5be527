"""Channels as users give them: by number or by name."""

from collections.abc import Sequence

from flowbss.errors import FlowError, suggest


def channel_numbers(
    wanted: Sequence[int | str], count: int, names: Sequence[str] = ()
) -> list[int]:
    """The position of each `wanted` one among `count` channels, which may have `names`."""
    for channel in wanted:
        if isinstance(channel, str) and channel not in names:
            raise FlowError(f"no channel is called `{channel}`: {suggest(channel, names)}")
        if not isinstance(channel, str) and not 0 <= channel < count:
            raise FlowError(f"there is no channel {channel}: they count from 0 to {count - 1}")
    return [names.index(channel) if isinstance(channel, str) else channel for channel in wanted]
