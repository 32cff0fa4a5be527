"""The files of separate recorders as one recording: what `separate --sync` reads."""

from collections.abc import Sequence

from flowbss.blocks.preprocessing.synchronise import synchronised
from flowbss.blocks.preprocessing.trim import Trim
from flowbss.blocks.sources.read_audio import ReadAudio
from flowbss.channels import channel_numbers
from flowbss.cli.options import Handling
from flowbss.cli.outputs import is_table
from flowbss.context import Run
from flowbss.errors import FlowError
from flowbss.piecewise import Picked, Piecewise
from flowbss.scores import Scores


def open_recorders(files: Sequence[str], handling: Handling, run: Run) -> tuple[Piecewise, Scores]:
    """The recording and its table of clocks. `handling` applies to what the files share."""
    if handling.rate or any(map(is_table, files)):
        raise FlowError("--sync is for audio files, so it takes no table and no --rate")
    span = Trim(start=handling.start, duration=handling.duration)  # checks their bounds
    with run.step("read") as context:
        recordings = [ReadAudio(path=file).open(context) for file in files]
    with run.step("sync") as context:
        joined, clocks = synchronised(recordings, files, context, span.start, span.duration)
        if handling.picked:
            joined = Picked(joined, channel_numbers(handling.picked, joined.shape.channels))
    return joined, clocks
