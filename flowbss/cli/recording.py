"""One recording's files, separated into one folder: what `separate`, `batch` and `apply` share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import NamedTuple

from flowbss.blocks.sinks.write_audio import WriteAudio
from flowbss.blocks.sources.read_audio import ReadAudio
from flowbss.blocks.sources.read_table import ReadTable
from flowbss.cli.options import Handling
from flowbss.cli.outputs import Outputs, is_table
from flowbss.cli.recorders import open_recorders, picked_rows, require_together, span_of
from flowbss.cli.tracks import Tracks
from flowbss.context import Run
from flowbss.demixer_files import DEMIXER_MARK
from flowbss.driver.passes import gives_tracks
from flowbss.driver.separating import expected_shape, separate_piecewise
from flowbss.errors import FlowError
from flowbss.graph import Graph
from flowbss.piecewise import Held, Picked, Piecewise, Stacked
from flowbss.scores import Scores


class Opened(NamedTuple):
    """A mixture, where its result goes, and with `--sync` the recorders' clocks."""

    recording: Piecewise
    outputs: Outputs | Tracks
    clocks: Scores | None = None


def separate_recording(
    graph: Graph,
    files: Sequence[str],
    handling: Handling,
    run: Run,
    demixer_path: Path | None = None,
    sync: bool = False,
) -> tuple[Piecewise, Scores | None]:
    """Read, separate and write, refusing before the work starts whatever could not be written.

    It returns the sources, and with `sync` the table of clocks.
    """
    graph.validate()
    if sync and demixer_path:
        raise FlowError(
            "a demixer holds only for files that line up to the sample, which separate recorders' "
            "never do twice: leave out --save-demixer, and separate each recording with --sync"
        )
    recording, outputs, clocks = open_recording(files, handling, run, gives_tracks(graph), sync)
    outputs.check(expected_shape(graph, recording.shape))
    run.observer.gave("", {"mixture": recording})  # a plan's name for the graph's own input
    demixer_file = demixer_path and run.staging.stage(demixer_path.absolute(), DEMIXER_MARK)
    found = separate_piecewise(graph, recording, run)
    if demixer_file:
        replace(found.demixer(), files=names_of(files)).save(demixer_file)
    outputs.write(found.sources)
    return found.sources, clocks


def names_of(files: Sequence[str]) -> tuple[str, ...]:
    return tuple(PurePath(file).stem for file in files)


def open_recording(
    files: Sequence[str], handling: Handling, run: Run, tracks: bool, sync: bool = False
) -> Opened:
    """The mixture in one table, one audio file, or one audio file a microphone."""
    outputs = Outputs(files, handling, run)
    if any(map(is_table, files)):
        if sync:
            raise FlowError("--sync is for audio files, so it takes no table")
        return Opened(_table(files, handling, run), outputs)
    if handling.rate:
        raise FlowError("--rate is for tables: an audio file states its own")
    if tracks and isinstance(outputs.writer, WriteAudio):
        each = Tracks(files, handling, outputs.writer, sync, run)
        return Opened(each.recording, each, each.clocks)
    joined, clocks = open_recorders(files, handling, run) if sync else (None, None)
    with run.step("read") as context:
        if joined is None:
            audio = ReadAudio(path=list(files), start=handling.start, duration=handling.duration)
            joined = audio.open(context)
            if isinstance(joined, Stacked):
                require_together(joined.parts, files)
        if handling.picked:
            joined = Picked(joined, picked_rows(handling, joined.shape.channels))
    return Opened(joined, outputs, clocks)


def _table(files: Sequence[str], handling: Handling, run: Run) -> Piecewise:
    if len(files) > 1:
        raise FlowError("a table holds a whole recording: give one file")
    reader = ReadTable(path=files[0], rate=handling.rate, channels=handling.picked or None)
    trim = span_of(handling)
    return Held(run.call("read", trim, {"signal": run.call("read", reader, {})["out"]})["out"])
