"""What a command prints when it is done: text for people, or JSON."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowbss.authoring.context import Run
from flowbss.errors import counted
from flowbss.recording.results import RecordingResult
from flowbss.values.activity import Activity
from flowbss.values.piecewise import Piecewise, Shape
from flowbss.values.scores import Scores, in_columns
from flowbss.values.signals import Signal
from flowbss.views.times import in_words
from flowbss.wiring.scheduler import Result

if TYPE_CHECKING:
    from flowbss.experiments import Row

MOST_MESSAGES = 5  # of each kind, so that the table stays on the screen
LEAST_OVERLAP = 0.005  # less would print as 0%


def print_summary(result: Result, seconds: float, as_json: bool) -> None:
    """Print a run's notes and outputs, the files that it wrote, and how long it took."""
    values = result.stored if isinstance(result, RecordingResult) else result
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


def print_outcome(rows: Sequence["Row"]) -> None:
    """How many runs were reused, and the commonest warnings and failures, each with one run."""
    from flowbss.experiments.labels import label_text

    if reused := sum(row.reused for row in rows):
        print(f"{reused} of {counted(len(rows), 'run')} had been done before", file=sys.stderr)
    warned = [(message, row) for row in rows for message in row.warnings]
    failed = [(row.error, row) for row in rows if row.error]
    for kind, found in (("warning", warned), ("failed", failed)):
        counts, example = Counter(message for message, _ in found), dict(reversed(found))
        for message, count in counts.most_common(MOST_MESSAGES):
            run = " ".join(
                f"{key}={label_text(value)}" for key, value in example[message].labels.items()
            )
            others = f" and {counted(count - 1, 'other run')}" if count > 1 else ""
            print(f"{kind}: {run}{others}: {message}", file=sys.stderr)
        if len(counts) > MOST_MESSAGES:
            print(
                f"{kind}: {len(counts) - MOST_MESSAGES} more, which --json lists", file=sys.stderr
            )


def print_or_write(text: str, path: Path | None, force: bool, *read: Path) -> None:
    """Print `text`, or write it to `path` unless that is one of the files that were `read`."""
    if path is None:
        print(text)
        return
    with Run(force=force) as run, run.step("write") as context:
        for each in read:
            run.staging.protect(each)
        context.output_file(path).write_text(f"{text}\n", encoding="utf-8")
    print(f"wrote {path}")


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
