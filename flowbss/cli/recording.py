"""One recording's files, separated into one folder: what `separate`, `batch` and `apply` share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from flowbss import audio_files
from flowbss.audio_files import Format
from flowbss.blocks.preprocessing.channels import channel_numbers
from flowbss.blocks.preprocessing.trim import Trim
from flowbss.blocks.sinks.write_audio import (
    CONTAINERS,
    SUBTYPES,
    Target,
    WriteAudio,
    writable,
    write_files,
)
from flowbss.blocks.sinks.write_table import WriteTable
from flowbss.blocks.sources.read_audio import ReadAudio
from flowbss.blocks.sources.read_table import ReadTable
from flowbss.context import Run
from flowbss.demixer_files import DEMIXER_MARK
from flowbss.driver.passes import gives_tracks
from flowbss.driver.separating import expected_shape, separate_piecewise
from flowbss.errors import FlowError, counted, suggest
from flowbss.graph import Graph
from flowbss.piecewise import Held, Picked, Piecewise, Shape
from flowbss.table_files import TABLE_SUFFIXES

KEPT_CONTAINERS = ("WAV", "WAVEX", "RF64", "AIFF", "FLAC")  # lossless, and can hold our signature


@dataclass(frozen=True)
class Handling:
    """What to take from the files, and how to write the result. See `flowbss separate --help`."""

    start: float = 0
    duration: float | None = None
    rate: float | None = None
    channels: tuple[int | str, ...] = ()
    format: str | None = None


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
    channels = list(handling.channels) or None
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
            return Picked(recording, channel_numbers(recording.shape, channels))
        return recording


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
        return [owners[int(channel)] for channel in self._handling.channels] or owners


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
