"""Opening a recording's files as one mixture."""

from collections.abc import Sequence
from typing import NamedTuple

from flowbss.authoring.run import Run
from flowbss.blocks.sinks.write_audio import WriteAudio
from flowbss.blocks.sources.read_audio import ReadAudio
from flowbss.blocks.sources.read_table import ReadTable
from flowbss.errors import FlowError
from flowbss.recording.options import FileOptions
from flowbss.recording.outputs import Outputs, is_table
from flowbss.recording.recorders import open_recorders, require_together
from flowbss.recording.tracks import Tracks
from flowbss.values.piecewise import Held, Picked, Piecewise, Stacked
from flowbss.values.scores import Scores


class OpenRecording(NamedTuple):
    """A mixture, where its result goes, and with `--sync` the recorders' clocks."""

    recording: Piecewise
    outputs: Outputs | Tracks
    clocks: Scores | None = None


def open_recording(
    files: Sequence[str], options: FileOptions, run: Run, tracks: bool, sync: bool = False
) -> OpenRecording:
    """The mixture in one table, one audio file, or one audio file a microphone."""
    outputs = Outputs(files, options, run)
    if any(map(is_table, files)):
        if sync:
            raise FlowError("--sync is for audio files, so it takes no table")
        return OpenRecording(_table(files, options, run), outputs)
    if options.rate:
        raise FlowError("--rate is for tables: an audio file states its own")
    if tracks and isinstance(outputs.writer, WriteAudio):
        each = Tracks(files, options, outputs.writer, sync, run)
        return OpenRecording(each.recording, each, each.clocks)
    joined, clocks = open_recorders(files, options, run) if sync else (None, None)
    with run.step("read") as context:
        if joined is None:
            audio = ReadAudio(path=list(files), start=options.start, duration=options.duration)
            joined = audio.open(context)
            if isinstance(joined, Stacked):
                require_together(joined.parts, files)
        if options.picked:
            joined = Picked(joined, options.rows(joined.shape.channels))
    return OpenRecording(joined, outputs, clocks)


def _table(files: Sequence[str], options: FileOptions, run: Run) -> Piecewise:
    if len(files) > 1:
        raise FlowError("a table holds a whole recording: give one file")
    reader = ReadTable(path=files[0], rate=options.rate, channels=options.picked or None)
    trim = options.span
    return Held(run.call("read", trim, {"signal": run.call("read", reader, {})["out"]})["out"])
