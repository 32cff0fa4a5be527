"""What a command prints when it is done: text for people, or JSON."""

import json
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from flowbss.context import Run
from flowbss.errors import counted
from flowbss.piecewise import Piecewise, Shape
from flowbss.scores import Scores
from flowbss.values import Signal

if TYPE_CHECKING:
    from flowbss.experiments import Row
    from flowbss.graph import Graph
    from flowbss.report.runs import RunReport

MOST_MESSAGES = 5


def print_summary(values: Mapping[str, Any], run: Run, seconds: float, as_json: bool) -> None:
    """Print a run's outputs, the files that it wrote, and how long it took."""
    if as_json:
        report = {
            "outputs": {name: jsonable(value) for name, value in values.items()},
            "files": [str(path) for path in run.files],
            "warnings": run.warnings,
            "seed": run.seed,
            "seconds": seconds,
            "block_seconds": run.seconds,
        }
        print(json.dumps(report, indent=2, allow_nan=False))
        return
    for name, value in values.items():
        if value is not None:
            print(_described(name, value))
    for path in run.files:
        print(f"wrote {path}")
    print(f"done in {seconds:.1f} s")


def print_outcome(rows: Sequence["Row"]) -> None:
    """How many runs were reused, and the commonest warnings and failures, each with one run."""
    from flowbss.experiments.grid import text

    if reused := sum(row.reused for row in rows):
        print(f"{reused} of {counted(len(rows), 'run')} had been done before", file=sys.stderr)
    warned = [(message, row) for row in rows for message in row.warnings]
    failed = [(row.error, row) for row in rows if row.error]
    for kind, found in (("warning", warned), ("failed", failed)):
        counts, example = Counter(message for message, _ in found), dict(reversed(found))
        for message, count in counts.most_common(MOST_MESSAGES):
            run = " ".join(f"{key}={text(value)}" for key, value in example[message].labels.items())
            others = f" and {counted(count - 1, 'other run')}" if count > 1 else ""
            print(f"{kind}: {run}{others}: {message}", file=sys.stderr)
        if len(counts) > MOST_MESSAGES:
            print(
                f"{kind}: {len(counts) - MOST_MESSAGES} more, which --json lists", file=sys.stderr
            )


def start_report(context: typer.Context, graph: "Graph", run: Run, title: str) -> "RunReport":
    """What `--report` asks for: it follows `run`, and is written before that ends."""
    from flowbss.report.runs import RunReport

    return RunReport(graph, run, title, command=context.obj)


def deliver(text: str, path: Path | None, *read: Path) -> None:
    """Print `text`, or write it to `path` unless that is one of the files that were `read`."""
    if path is None:
        print(text)
        return
    with Run() as run:
        for each in read:
            run.staging.protect(each)
        run.staging.stage(path).write_text(f"{text}\n", encoding="utf-8")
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
    if isinstance(value, Signal | Piecewise):
        shape, levels = _shape(value), ", ".join(f"{level:z.1f}" for level in value.levels)
        count = counted(shape.channels, "channel")
        if shape.microphones > 1:
            count = f"{shape.sources} at {shape.microphones} microphones each"
        size = f"{count}, {shape.duration:.1f} s at {shape.rate:g} Hz"
        return f"{name}: {size}; RMS level {levels} dB"
    return f"{name}: {_one_line(value)}"


def _shape(signal: Signal | Piecewise) -> Shape:
    return Shape.of(signal) if isinstance(signal, Signal) else signal.shape


def _one_line(value: Any) -> str:
    text = str(value)
    return text if "\n" not in text and len(text) < 100 else type(value).__name__
