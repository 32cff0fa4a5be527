"""Several files as one recording: with `--sync`, or if they did start together."""

from collections.abc import Sequence

from flowbss.authoring.run import Run
from flowbss.blocks.preprocessing.synchronise import LOWEST_RATE, SHORTEST, synchronised
from flowbss.blocks.sources.read_audio import ReadAudio
from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.clocks import MAX_OFFSET, NEAR, coarse_copy, plain_offset
from flowbss.recording.options import FileOptions
from flowbss.values.piecewise import Piecewise
from flowbss.values.scores import Scores


def open_recorders(
    files: Sequence[str], options: FileOptions, run: Run
) -> tuple[Piecewise, Scores]:
    """The recording and its table of clocks. The `options` apply to what the files share."""
    span = options.span
    with run.step("read") as context:
        recordings = [ReadAudio(path=file).open(context) for file in files]
    with run.step("sync") as context:
        return synchronised(recordings, files, context, span.start, span.duration)


def require_together(recordings: Sequence[Piecewise], labels: Sequence[str]) -> None:
    """Raise if one plainly holds the first's sound at another time. Nothing would be separated."""
    shapes = [recording.shape for recording in recordings]
    if len(shapes) < 2 or any(s.duration < SHORTEST or s.rate < LOWEST_RATE for s in shapes):
        return
    first = _opening(recordings[0])
    for recording, label in zip(recordings[1:], labels[1:], strict=True):
        if offset := plain_offset(first, _opening(recording), NEAR, 2 * MAX_OFFSET):
            raise FlowError(
                f"{label} starts {abs(offset):.2f} s {'after' if offset > 0 else 'before'} "
                f"{labels[0]}: line them up, or use `flowbss separate --sync`"
            )


def _opening(recording: Piecewise) -> Array:
    shape = recording.shape
    samples = next(recording.stretches([(0, min(shape.length, int(2 * MAX_OFFSET * shape.rate)))]))
    return coarse_copy(samples[samples.std(axis=1).argmax()], shape.rate)
