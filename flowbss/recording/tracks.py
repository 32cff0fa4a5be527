"""For a method that gives `tracks`: every input file comes back whole, and like itself.

The method runs on one clock, over all the time that any file covers. What it takes out of a track
is brought back to that file's own clock, and subtracted from the file's own samples.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from flowbss.authoring.run import Run
from flowbss.blocks.preprocessing.synchronise import Clocks, find_clocks
from flowbss.blocks.sinks.write_audio import FLOATS, Target, WriteAudio, writable, write_files
from flowbss.blocks.sources.read_audio import open_input
from flowbss.errors import FlowError, counted
from flowbss.io.audio.lossless import SAMPLE_BYTES, Format
from flowbss.io.audio.reading import AudioFile
from flowbss.numerics import Array
from flowbss.numerics.clocks import Clock
from flowbss.recording.options import FileOptions
from flowbss.recording.recorders import require_together
from flowbss.values.piecewise import Picked, Piecewise, Shape, Stacked
from flowbss.values.retiming import Mended, Retimed

KEPT_CONTAINERS = ("WAV", "WAVEX", "RF64", "AIFF", "FLAC")


class Tracks:
    """The `recording` that the files make up, their `clocks`, and the writing of each one."""

    def __init__(
        self, paths: Sequence[str], options: FileOptions, writer: WriteAudio, sync: bool, run: Run
    ) -> None:
        self._run, self._writer = run, writer if options.format else None
        span = options.span
        with run.step("read") as context:
            files = [open_input(path, context, span.start, span.duration) for path in paths]
            if not sync:
                require_together(files, paths)
        with run.step("sync") as context:
            clocks = [Clock()] * len(files)
            if sync:
                clocks = find_clocks(files, paths, context, span.start)
        self.clocks = Clocks.of(clocks, paths) if sync else None

        rate, begin = max(file.shape.rate for file in files), min(c.offset for c in clocks)
        end = max(c.end(file.shape.duration) for c, file in zip(clocks, files, strict=True))
        length = round((end - begin) * rate)
        parts = [Retimed(f, c, begin, length, rate) for f, c in zip(files, clocks, strict=True)]
        channels = [(n, row) for n, file in enumerate(files) for row in range(file.shape.channels)]
        rows = options.rows(len(channels))
        self.recording = Picked(Mended(parts), rows)
        self._files, self._parts, self._channels = files, parts, [channels[row] for row in rows]
        names = [target.path for target in self._targets().values()]
        run.staging.require_made_from(paths, names)
        run.staging.series = "/".join(sorted(names))  # other tracks in the folder are not stale

    def check(self, shape: Shape, *_: object) -> None:
        """Raise if a track could not be written."""
        with self._run.step("write") as context:
            for number, target in self._targets().items():
                writable([target], self._files[number].shape, context)

    def write(self, outputs: Mapping[str, Any]) -> None:
        cleaned = outputs["sources"]
        with self._run.step("write") as context:
            if cleaned.shape.channels != (count := len(self._channels)):
                raise FlowError(f"the method must give {counted(count, 'track')}, one a microphone")
            if (cleaned.shape.length, cleaned.shape.rate) != (
                self.recording.shape.length,
                self.recording.shape.rate,
            ):
                raise FlowError("the method must give its `tracks` at their own length and rate")
            for number, target in self._targets().items():
                rows, own = self._rows(number)
                file, part = self._files[number], self._parts[number]
                removed = part.on_own_clock(Difference(Picked(part, own), Picked(cleaned, rows)))
                # Peaks that the file itself clipped are no reason to turn all of it down.
                fits = target.format.subtype not in FLOATS and file.measures.peaks.max() <= 1
                track = Difference(Picked(file, own), removed, 1 if fits else np.inf)
                write_files(track, [target], context)

    def _rows(self, number: int) -> tuple[list[int], list[int]]:
        """Where a file's channels are in the recording, and which of its own they are."""
        rows = [row for row, (owner, _) in enumerate(self._channels) if owner == number]
        return rows, [self._channels[row][1] for row in rows]

    def _targets(self) -> dict[int, Target]:
        stems, targets = Counter(file.path.stem.lower() for file in self._files), {}
        for number in dict(self._channels):
            file = self._files[number]
            suffix, form = _format_like(file)
            if self._writer:
                suffix, form = PurePath(self._writer.path).suffix, self._writer.format()
            stem = file.path.stem + (f"_{number + 1}" if stems[file.path.stem.lower()] > 1 else "")
            targets[number] = Target(stem + suffix, range(len(self._rows(number)[0])), form, file)
        return targets


class Difference(Piecewise):
    """One signal less another of its shape, and kept within `limit` of zero."""

    def __init__(self, whole: Piecewise, part: Piecewise, limit: float = np.inf) -> None:
        self.shape, self._both, self._limit = whole.shape, Stacked([whole, part]), limit

    def pieces(self) -> Iterator[Array]:
        for piece in self._both.pieces():
            yield np.subtract(*np.split(piece, 2)).clip(-self._limit, self._limit)


def _format_like(file: AudioFile) -> tuple[str, Format]:
    """The suffix and format of `file`, or WAV's where writing those again would lose something."""
    if file.format.subtype not in SAMPLE_BYTES:
        return ".wav", Format("WAV", "FLOAT")
    if file.format.container in KEPT_CONTAINERS:
        return file.path.suffix, file.format
    return ".wav", Format("WAV", file.format.subtype.replace("S8", "U8"))
