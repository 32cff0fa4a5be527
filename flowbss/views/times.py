"""Times within a recording, as people read them."""

import math

MOST_TICKS = 8  # whose labels fit across a timeline
ROUND_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600)


def in_words(seconds: float) -> str:
    """`12.3 s`, `4 min 5 s` or `1 h 2 min`."""
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    if seconds < 3599.5:
        return "{} min {} s".format(*divmod(round(seconds), 60))
    return "{} h {} min".format(*divmod(round(seconds / 60), 60))


def moment(seconds: float, duration: float) -> str:
    """`7 s` in a recording of under a minute, and else `0:07` or `1:02:30`, as on a player."""
    if duration < 60:
        return f"{seconds:g} s"
    minutes, rest = divmod(int(seconds), 60)
    hours, past = divmod(minutes, 60)
    return f"{hours}:{past:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"


def seconds_in(text: str) -> float:
    """The seconds in `7.5`, `1:30` or `1:02:30`. Anything else is a ValueError."""
    return float(sum(float(part) * 60**n for n, part in enumerate(text.split(":")[::-1])))


def round_times(duration: float) -> list[int]:
    """Where to put the ticks of a timeline, in whole seconds from 0."""
    fitting = (step for step in ROUND_STEPS if duration <= MOST_TICKS * step)
    step = next(fitting, math.ceil(duration / MOST_TICKS))
    return list(range(0, int(duration) + 1, step))
