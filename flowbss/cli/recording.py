"""One recording's files, separated into one folder: what `separate`, `batch` and `apply` share."""

from collections.abc import Sequence
from pathlib import Path

from flowbss.blocks.preprocessing.trim import Trim
from flowbss.blocks.sources.read_audio import ReadAudio
from flowbss.blocks.sources.read_table import ReadTable
from flowbss.channels import channel_numbers
from flowbss.cli.options import Handling
from flowbss.cli.outputs import Outputs, is_table
from flowbss.context import Run
from flowbss.demixer_files import DEMIXER_MARK
from flowbss.driver.passes import gives_tracks
from flowbss.driver.separating import expected_shape, separate_piecewise
from flowbss.errors import FlowError
from flowbss.graph import Graph
from flowbss.piecewise import Held, Picked, Piecewise


def separate_recording(
    graph: Graph,
    files: Sequence[str],
    handling: Handling,
    run: Run,
    demixer_path: Path | None = None,
    opened: Piecewise | None = None,
) -> Piecewise:
    """Read, separate and write, refusing before the work starts whatever could not be written."""
    graph.validate()
    outputs = Outputs(files, handling, gives_tracks(graph), run)
    recording = opened or open_recording(files, handling, run)
    outputs.check(expected_shape(graph, recording.shape))
    run.observer.gave("", {"mixture": recording})  # a plan's name for the graph's own input
    demixer_file = demixer_path and run.staging.stage(demixer_path.absolute(), DEMIXER_MARK)
    found = separate_piecewise(graph, recording, run)
    if demixer_file:
        found.demixer().save(demixer_file)
    outputs.write(found.sources)
    return found.sources


def open_recording(files: Sequence[str], handling: Handling, run: Run) -> Piecewise:
    """The mixture in one table, one audio file, or one audio file a microphone."""
    channels = handling.picked or None
    if any(map(is_table, files)):
        if len(files) > 1:
            raise FlowError("a table holds a whole recording: give one file")
        reader = ReadTable(path=files[0], rate=handling.rate, channels=channels)
        trim = Trim(start=handling.start, duration=handling.duration)
        return Held(run.call("read", trim, {"signal": run.call("read", reader, {})["out"]})["out"])
    if handling.rate:
        raise FlowError("--rate is for tables: an audio file states its own")
    with run.step("read") as context:
        audio = ReadAudio(path=list(files), start=handling.start, duration=handling.duration)
        recording = audio.open(context)
        if channels:
            return Picked(recording, channel_numbers(channels, recording.shape.channels))
        return recording
