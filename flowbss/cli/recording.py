"""One recording's files, separated into one folder: what `separate` and `batch` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from flowbss.block import Block
from flowbss.blocks.preprocessing.channels import SelectChannels
from flowbss.blocks.preprocessing.trim import Trim
from flowbss.blocks.sinks.write_audio import CONTAINERS, SUBTYPES, WriteAudio
from flowbss.blocks.sinks.write_table import WriteTable
from flowbss.blocks.sources.read_audio import ReadAudio
from flowbss.blocks.sources.read_table import ReadTable
from flowbss.context import Context, Run
from flowbss.errors import FlowError, suggest
from flowbss.graph import Graph
from flowbss.separation import run_method
from flowbss.table_files import TABLE_SUFFIXES
from flowbss.values import Signal


@dataclass(frozen=True)
class Handling:
    """What to take from the files, and how to write the result. See `flowbss separate --help`."""

    start: float = 0
    duration: float | None = None
    rate: float | None = None
    channels: tuple[int | str, ...] = ()
    format: str | None = None


def separate_recording(graph: Graph, files: Sequence[str], handling: Handling, run: Run) -> Signal:
    """Read, separate and write, refusing before the work starts whatever could not be written."""
    graph.validate()
    writer = writer_for(files, handling.format)
    run.staging.probe(writer.path)
    mixture = read_recording(files, handling, run)
    if isinstance(writer, WriteAudio):
        params = graph.definition.params
        width = mixture.channels if params.get("reference") == "all" else 1
        writer.format().holding(width, mixture.length, mixture.rate)
        count = params.get("sources")
        writer.paths(count if isinstance(count, int) else 2, Context("write", run))
    sources = run_method(graph, mixture, run)
    run.call("write", writer, {"signal": sources})
    return sources


def read_recording(files: Sequence[str], handling: Handling, run: Run) -> Signal:
    """The mixture in one table, one audio file, or one audio file a microphone."""

    def call(block: Block, **inputs: Signal) -> Signal:
        signal: Signal = run.call("read", block, inputs)["out"]
        return signal

    channels = list(handling.channels) or None
    if any(map(is_table, files)):
        if len(files) > 1:
            raise FlowError("a table holds a whole recording: give one file")
        table = call(ReadTable(path=files[0], rate=handling.rate, channels=channels))
        return call(Trim(start=handling.start, duration=handling.duration), signal=table)
    if handling.rate:
        raise FlowError("--rate is for tables: an audio file states its own")
    audio = call(ReadAudio(path=list(files), start=handling.start, duration=handling.duration))
    return call(SelectChannels(channels=channels), data=audio) if channels else audio


def writer_for(files: Sequence[str], form: str | None) -> WriteAudio | WriteTable:
    """By default audio answers with float WAV, and a table with a table of its own kind."""
    if form is None:
        form = PurePath(files[0]).suffix if is_table(files[0]) else "wav"
    name, _, encoding = form.lower().lstrip(".").partition(":")
    if name in SUBTYPES:
        name, encoding = "wav", name
    if f".{name}" in TABLE_SUFFIXES and not encoding:
        return WriteTable(path=f"sources.{name}")
    if f".{name}" not in CONTAINERS:
        known = [suffix[1:] for suffix in (*CONTAINERS, *TABLE_SUFFIXES)]
        raise FlowError(f"there is no format `{form}`: {suggest(name, known)}")
    return WriteAudio(path=f"source_{{n}}.{name}", encoding=encoding or None)  # type: ignore[arg-type]


def is_table(path: str) -> bool:
    return PurePath(path).suffix.lower() in TABLE_SUFFIXES
