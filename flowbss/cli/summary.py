"""What a command prints when it is done: text for people, or JSON."""

import json
from typing import Any

from flowbss.errors import counted
from flowbss.values.activity import Activity
from flowbss.values.piecewise import Piecewise, Shape
from flowbss.values.scores import Scores, in_columns
from flowbss.values.signals import Signal
from flowbss.views.times import in_words
from flowbss.wiring.scheduler import Result

LEAST_OVERLAP = 0.005  # less would print as 0%


def print_summary(result: Result, seconds: float, as_json: bool) -> None:
    """Print a run's notes and outputs, the files that it wrote, and how long it took."""
    values = result.stored
    if as_json:
        report = {
            "outputs": {name: jsonable(value) for name, value in values.items()},
            "files": [str(path) for path in result.files],
            "notes": result.notes,
            "warnings": result.warnings,
            "seed": result.seed,
            "seconds": seconds,
            "block_seconds": result.seconds,
        }
        print(json.dumps(report, indent=2, allow_nan=False))
        return
    for note in result.notes:
        print(note)
    for name, value in values.items():
        if value is not None:
            print(_described(name, value))
    for path in result.files:
        print(f"wrote {path}")
    print(f"done in {seconds:.1f} s")


def jsonable(value: Any) -> Any:
    """Tables and histories whole; of a signal, its size and levels."""
    if value is None:
        return None
    if isinstance(value, Signal | Piecewise):
        shape = _shape(value)
        size = {"channels": shape.channels, "samples": shape.length, "rate": shape.rate}
        return {**size, "levels_db": value.levels.tolist()}
    return value.to_json() if hasattr(value, "to_json") else _one_line(value)


def _described(name: str, value: Any) -> str:
    if isinstance(value, Scores):
        return f"{name}:\n  " + str(value).replace("\n", "\n  ")
    if isinstance(value, Activity):
        return f"{name}: {_talkers(value)}"
    if isinstance(value, Signal | Piecewise):
        shape, levels = _shape(value), ", ".join(f"{level:z.1f}" for level in value.levels)
        if name == "background":
            return f"{name}: everything else; RMS level {levels} dB"
        count = counted(shape.channels, "channel")
        if shape.channels_per_source > 1:
            count = f"{shape.sources} at {shape.channels_per_source} microphones each"
        size = f"{count}, {shape.duration:.1f} s at {shape.rate:g} Hz"
        return f"{name}: {size}; RMS level {levels} dB"
    return f"{name}: {_one_line(value)}"


def _talkers(activity: Activity) -> str:
    heading = counted(activity.sources, "talker")
    if activity.overlap >= LEAST_OVERLAP:
        heading += f", who overlap for {activity.overlap:.0%} of the talking"
    rows = [
        [label, f"talks for {in_words(seconds)}", f"in {counted(len(turns), 'turn')}"]
        for label, seconds, turns in zip(
            activity.labels, activity.talk_times, activity.turns, strict=True
        )
    ]
    return "\n  ".join([heading, *map(str.rstrip, in_columns(rows, left=3).splitlines())])


def _shape(signal: Signal | Piecewise) -> Shape:
    return Shape.of(signal) if isinstance(signal, Signal) else signal.shape


def _one_line(value: Any) -> str:
    text = str(value)
    return text if "\n" not in text and len(text) < 100 else type(value).__name__
