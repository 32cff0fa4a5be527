"""The files that the sources of a recording are written to."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from flowbss.authoring.context import Run
from flowbss.blocks.sinks.write_audio import CONTAINERS, SUBTYPES, WriteAudio, writable
from flowbss.blocks.sinks.write_table import WriteTable
from flowbss.errors import FlowError, suggest
from flowbss.io.tables.files import TABLE_SUFFIXES
from flowbss.recording.options import FileOptions
from flowbss.values.piecewise import Piecewise, Shape


class Outputs:
    """Where a result goes: the sources in numbered files or a table, and other signals by name."""

    def __init__(self, files: Sequence[str], options: FileOptions, run: Run) -> None:
        self.writer, self._run = writer_for(files, options.format), run
        run.staging.series = self.writer.path
        run.staging.probe(self.writer.path)

    def check(self, shape: Shape) -> None:
        """Raise if sources of this shape could not be written."""
        if isinstance(self.writer, WriteAudio):
            with self._run.step("write") as context:
                writable(self.writer.targets(shape), shape, context)

    def write(self, outputs: Mapping[str, Any]) -> None:
        signals = {name: value for name, value in outputs.items() if isinstance(value, Piecewise)}
        with self._run.step("write") as context:
            for name, signal in signals.items():
                writer = self.writer if name == "sources" else self._named(name)
                if isinstance(writer, WriteTable):
                    writer.run(signal.whole(), context)
                else:
                    writer.write(signal, context)

    def _named(self, name: str) -> WriteAudio | WriteTable:
        return self.writer.model_copy(update={"path": name + PurePath(self.writer.path).suffix})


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
