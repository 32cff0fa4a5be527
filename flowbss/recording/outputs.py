"""The files that the sources of a recording are written to."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from flowbss.authoring.context import Context
from flowbss.authoring.run import Run
from flowbss.blocks.sinks.write_activity import WriteActivity
from flowbss.blocks.sinks.write_audio import (
    CONTAINERS,
    SUBTYPES,
    Target,
    WriteAudio,
    writable,
    write_together,
)
from flowbss.blocks.sinks.write_table import WriteTable, at_each_microphone
from flowbss.errors import FlowError, suggest
from flowbss.io.activity_files import SUFFIXES
from flowbss.io.names import distinct
from flowbss.io.tables.edf import EDF_SUFFIXES
from flowbss.io.tables.files import TABLE_SUFFIXES
from flowbss.recording.options import FileOptions
from flowbss.values.activity import Activity
from flowbss.values.piecewise import Piecewise, Shape
from flowbss.values.signals import Signal

UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*{}]|^[. -]|[. ]$')
DEVICES = re.compile(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)")  # to Windows, with any suffix
LONGEST_NAME = 60  # characters, of up to four bytes each

Kinds = Mapping[str, type | None]  # what each output of a method holds


class Outputs:
    """Where a result goes: the sources in a file each or in a table, and other outputs by name."""

    def __init__(self, files: Sequence[str], options: FileOptions, run: Run) -> None:
        self.writer, self._run = writer_for(files, options.format), run
        if (
            isinstance(self.writer, WriteTable)
            and PurePath(files[0]).suffix.lower() in EDF_SUFFIXES
        ):
            self.writer = WriteTable(
                path=self.writer.path, timing=files[0], start=options.span.start
            )
        self._suffix, self._recording = PurePath(self.writer.path).suffix, PurePath(files[0]).stem
        run.staging.series = self.writer.path
        run.staging.require_writable(self.writer.path)

    def check(self, shape: Shape, kinds: Kinds | None = None, talkers: Sequence[str] = ()) -> None:
        """Raise if such sources, of those `talkers`, or outputs of these `kinds` have no place."""
        if not isinstance(self.writer, WriteAudio):
            return
        kinds = kinds or {}
        paths = [p for name in kinds if kinds[name] is Activity for p in self._turn_files(name)]
        if "background" in kinds:
            paths.append(f"background{self._suffix}")
        if talkers:
            shape = replace(shape, channels=len(talkers) * shape.channels_per_source)
        with self._run.step("write") as context:
            writable(self._tracks(self.writer, shape, talkers, kinds), shape, context)
            for path in paths:
                context.destination(path)

    def write(self, outputs: Mapping[str, Any]) -> None:
        signals = {name: value for name, value in outputs.items() if isinstance(value, Piecewise)}
        sources, activity = signals.pop("sources"), outputs.get("activity")
        is_theirs = isinstance(activity, Activity) and activity.sources == sources.shape.sources
        talkers = activity.names if activity and is_theirs else ()
        with self._run.step("write") as context:
            if isinstance(self.writer, WriteTable):
                self.writer.run(_with_columns(sources.whole(), talkers), context)
                for name, signal in signals.items():
                    table = _with_columns(signal.whole(), [name] if name == "background" else ())
                    self.writer.model_copy(update={"path": name + self._suffix}).run(table, context)
            else:
                self._write_audio(self.writer, sources, talkers, signals, context)
            for name, value in outputs.items():
                for path in self._turn_files(name) if isinstance(value, Activity) else ():
                    WriteActivity(path=path, recording=self._recording).run(value, context)

    def _write_audio(
        self,
        writer: WriteAudio,
        sources: Piecewise,
        talkers: Sequence[str],
        others: Mapping[str, Piecewise],
        context: Context,
    ) -> None:
        parts = [(sources, self._tracks(writer, sources.shape, talkers, others))]
        for name, signal in others.items():
            own = writer.model_copy(update={"path": name + self._suffix})
            if name == "background":
                parts.append((signal, own.targets(signal.shape)))
            else:
                own.write(signal, context)
        write_together(parts, context)
        writer.retire_stale(0 if talkers else sources.shape.sources, context)

    def _tracks(
        self, writer: WriteAudio, shape: Shape, talkers: Sequence[str], others: Iterable[str]
    ) -> list[Target]:
        """Numbered files, or else for each talker a name that any system allows and is free."""
        if not talkers:
            return writer.targets(shape)
        safe = (DEVICES.sub(r"\1_", UNSAFE.sub("_", name[:LONGEST_NAME])) for name in talkers)
        taken = {name.casefold() for name in ("background", *others)}
        stems = distinct(safe, lambda s: s.casefold() in taken or self._is_input(s + self._suffix))
        each = zip(writer.targets(shape), stems, strict=True)
        return [target._replace(path=stem + self._suffix) for target, stem in each]

    def _turn_files(self, name: str) -> list[str]:
        """Turns that were corrected in this folder, and given to this run, stay as they are."""
        return [name + suffix for suffix in SUFFIXES if not self._is_input(name + suffix)]

    def _is_input(self, path: str) -> bool:
        return self._run.staging.is_input(self._run.staging.folder / path)


def _with_columns(signal: Signal, names: Sequence[str]) -> Signal:
    """`signal` with those `names` for its sources, if there is one for each."""
    if len(names) != signal.sources:
        return signal
    return signal.relabelled(names=at_each_microphone(names, signal.channels_per_source))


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
