"""The files that the sources of a recording are written to."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath

from flowbss import audio_files
from flowbss.audio_files import Format
from flowbss.blocks.sinks.write_audio import (
    CONTAINERS,
    SUBTYPES,
    Target,
    WriteAudio,
    writable,
    write_files,
)
from flowbss.blocks.sinks.write_table import WriteTable
from flowbss.cli.options import Handling
from flowbss.context import Run
from flowbss.errors import FlowError, counted, suggest
from flowbss.piecewise import Piecewise, Shape
from flowbss.tables.files import TABLE_SUFFIXES

KEPT_CONTAINERS = ("WAV", "WAVEX", "RF64", "AIFF", "FLAC")  # lossless, and can hold our signature


class Outputs:
    """Where a result goes: numbered files, a table, or for `tracks` a file like each input."""

    def __init__(self, files: Sequence[str], handling: Handling, tracks: bool, run: Run) -> None:
        self._files, self._handling, self._run = files, handling, run
        self._writer = writer_for(files, handling.format)
        self._tracks = tracks and not is_table(files[0])
        mark = self._writer.mark if isinstance(self._writer, WriteTable) else b""
        run.staging.probe(self._writer.path, mark)

    def check(self, shape: Shape) -> None:
        """Raise if a result of this shape could not be written."""
        if isinstance(self._writer, WriteAudio):
            with self._run.step("write") as context:
                writable(self._targets(self._writer, shape), shape, context)

    def write(self, sources: Piecewise) -> None:
        with self._run.step("write") as context:
            if isinstance(self._writer, WriteTable):
                self._writer.run(sources.whole(), context)
            elif not self._tracks:
                self._writer.write(sources, context)
            elif sources.shape.channels != (count := len(self._owners())):
                raise FlowError(f"the method must give {counted(count, 'track')}, one a microphone")
            else:
                write_files(sources, self._targets(self._writer, sources.shape), context)

    def _targets(self, writer: WriteAudio, shape: Shape) -> list[Target]:
        if not self._tracks:
            return writer.targets(shape)
        owners, paths, targets = self._owners(), list(map(Path, self._files)), []
        stems = Counter(path.stem.lower() for path in paths)
        for number in dict.fromkeys(owners):
            path, suffix, form = paths[number], PurePath(writer.path).suffix, writer.format()
            if self._handling.format is None:
                suffix, form = _format_like(path)
            stem = path.stem + (f"_{number + 1}" if stems[path.stem.lower()] > 1 else "")
            rows = [row for row, owner in enumerate(owners) if owner == number]
            targets.append(Target(stem + suffix, rows, form))
        return targets

    def _owners(self) -> list[int]:
        """For each channel of the recording, the number of the file that it came from."""
        owners = []
        for number, path in enumerate(self._files):
            with audio_files.opened(Path(path)) as file:
                owners += [number] * file.channels
        return [owners[int(channel)] for channel in self._handling.picked] or owners


def _format_like(path: Path) -> tuple[str, Format]:
    """The suffix and format of `path`, or WAV's where writing those again would lose something."""
    with audio_files.opened(path) as file:
        if file.subtype not in audio_files.SAMPLE_BYTES:
            return ".wav", Format("WAV", "FLOAT")
        if file.format in KEPT_CONTAINERS:
            return path.suffix, Format(file.format, file.subtype)
        return ".wav", Format("WAV", file.subtype.replace("S8", "U8"))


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
