"""The files that the sources of a recording are written to."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from flowbss.authoring.context import Context, Run
from flowbss.blocks.sinks.write_activity import WriteActivity
from flowbss.blocks.sinks.write_audio import (
    CONTAINERS,
    SUBTYPES,
    Target,
    WriteAudio,
    writable,
    write_files,
)
from flowbss.blocks.sinks.write_table import WriteTable
from flowbss.errors import FlowError, suggest
from flowbss.io.activity_files import SUFFIXES, distinct
from flowbss.io.tables.files import TABLE_SUFFIXES
from flowbss.recording.options import FileOptions
from flowbss.values.activity import Activity
from flowbss.values.piecewise import Piecewise, Shape, Stacked
from flowbss.values.signals import Signal

UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*{}]|^[. -]|[. ]$')
DEVICES = re.compile(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)")  # to Windows, with any suffix
LONGEST_NAME = 60  # characters, of up to four bytes each


class Outputs:
    """Where a result goes: the sources in a file each or in a table, and other outputs by name."""

    def __init__(self, files: Sequence[str], options: FileOptions, run: Run) -> None:
        self.writer, self._run = writer_for(files, options.format), run
        self._suffix, self._recording = PurePath(self.writer.path).suffix, PurePath(files[0]).stem
        run.staging.series = self.writer.path
        run.staging.probe(self.writer.path)

    def check(self, shape: Shape, kinds: Mapping[str, type | None] | None = None) -> None:
        """Raise if such sources, or any turns among outputs of these `kinds`, have no place."""
        if isinstance(self.writer, WriteAudio):
            with self._run.step("write") as context:
                writable(self.writer.targets(shape), shape, context)
                for name, kind in (kinds or {}).items():
                    for path in self._turn_files(name) if kind is Activity else ():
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
                    WriteTable(path=name + self._suffix).run(table, context)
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
        shape, apart = sources.shape, dict(others)
        parts, targets = [sources], writer.targets(shape)
        for n, path in enumerate(self._track_files(talkers, ["background", *others])):
            targets[n] = targets[n]._replace(path=path)
        # The sources and the background add up, so they are turned down together if at all.
        rest = others.get("background")
        if rest and (rest.shape.length, rest.shape.rate) == (shape.length, shape.rate):
            rows = range(shape.channels, shape.channels + rest.shape.channels)
            targets.append(Target(f"background{self._suffix}", rows, writer.format()))
            parts.append(apart.pop("background"))
        write_files(Stacked(parts) if parts[1:] else sources, targets, context)
        writer.retire_stale(0 if talkers else shape.sources, context)
        for name, signal in apart.items():
            writer.model_copy(update={"path": name + self._suffix}).write(signal, context)

    def _track_files(self, talkers: Sequence[str], reserved: Sequence[str]) -> list[str]:
        """A file for each talker, with a name that any system allows and nothing else has."""
        safe = (DEVICES.sub(r"\1_", UNSAFE.sub("_", name[:LONGEST_NAME])) for name in talkers)
        others = {name.casefold() for name in reserved}
        stems = distinct(safe, lambda s: s.casefold() in others or self._is_input(s + self._suffix))
        return [stem + self._suffix for stem in stems]

    def _turn_files(self, name: str) -> list[str]:
        """Turns that were corrected in this folder, and given to this run, stay as they are."""
        return [name + suffix for suffix in SUFFIXES if not self._is_input(name + suffix)]

    def _is_input(self, path: str) -> bool:
        return self._run.staging.is_input(self._run.staging.folder / path)


def _with_columns(signal: Signal, names: Sequence[str]) -> Signal:
    """`signal` with those `names` for its sources, if there is one for each."""
    if len(names) != signal.sources:
        return signal
    width = signal.channels_per_source
    places = [f"_at_{m}" for m in range(width)] if width > 1 else [""]
    return signal.relabelled(names=[name + place for name in names for place in places])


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
