"""Results as audio files."""

import glob
import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Literal, NamedTuple, Self

import numpy as np
import soundfile as sf
from pydantic import Field, model_validator

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.paths import OutputFile, suffix_among
from flowbss.authoring.traits import FINISHED
from flowbss.errors import FlowError
from flowbss.io.audio import writing
from flowbss.io.audio.lossless import SAMPLE_BYTES, Format
from flowbss.io.audio.reading import AudioFile
from flowbss.numerics.threads import map_each
from flowbss.values.piecewise import Held, Picked, Piecewise, Shape
from flowbss.values.signals import Signal

CONTAINERS = {".wav": "WAV", ".flac": "FLAC", ".aiff": "AIFF", ".ogg": "OGG", ".mp3": "MP3"}
SUBTYPES = {"float": "FLOAT", "pcm16": "PCM_16", "pcm24": "PCM_24", "pcm32": "PCM_32"}
FLOATS = ("FLOAT", "DOUBLE")
HEADROOM = 0.99  # the peak of a signal that had to be turned down, safe from rounding
FAINT = 1e-3  # a peak under this leaves integer samples too few bits
LOSSY_HEADROOM = 0.9  # a lossy codec's peaks overshoot


class Target(NamedTuple):
    """A file to write, which channels go into it, and the file whose tags it takes."""

    path: str
    rows: Sequence[int]
    format: Format
    like: AudioFile | None = None


class WriteAudio(Block):
    """Write a signal as one audio file, or as one file a source.

    Nothing is clipped: where the encoding could not hold the peak, all channels are turned down
    together, with a warning. It removes the numbered files that an earlier run left beyond this
    run's.
    """

    needs = FINISHED

    path: OutputFile = Field(
        description="Its suffix picks the format: wav, flac, aiff, ogg or mp3. With `{n}` in its "
        "name, each source gets a file of its own, counting from 1."
    )
    encoding: Literal["float", "pcm16", "pcm24", "pcm32"] | None = Field(
        None, description="null is the most exact that the format has: float for WAV."
    )

    @model_validator(mode="after")
    def _can_be_written(self) -> Self:
        self.format()
        if "{n}" in str(PurePath(self.path).parent):
            raise FlowError("can number only files, not folders: move `{n}` into the file's name")
        return self

    def format(self) -> Format:
        suffix = suffix_among(self.path, CONTAINERS)
        container = CONTAINERS[suffix]
        wanted = [SUBTYPES[self.encoding]] if self.encoding else ["FLOAT", "PCM_24", None]
        for subtype in wanted:
            if subtype is None or sf.check_format(container, subtype):
                return Format(container, subtype or sf.default_subtype(container))
        raise FlowError(f"cannot write {self.encoding} in {suffix}: leave `encoding` out")

    def run(self, signal: Signal, context: Context) -> None:
        self.write(Held(signal), context)

    def write(self, signal: Piecewise, context: Context) -> None:
        targets = self.targets(signal.shape)
        write_files(signal, targets, context)
        self.retire_stale(len(targets), context)

    def targets(self, shape: Shape) -> list[Target]:
        count = shape.sources if "{n}" in self.path else 1
        return [
            Target(self.path.replace("{n}", str(n + 1)), rows, self.format())
            for n, rows in enumerate(np.arange(shape.channels).reshape(count, -1).tolist())
        ]

    def retire_stale(self, count: int, context: Context) -> None:
        """See that no numbered file beyond the first `count` passes for one of this run's."""
        if "{n}" not in self.path:
            return
        pattern = context.destination(self.path)
        numbered = re.escape(pattern.stem).replace(re.escape("{n}"), r"([1-9]\d*)")
        for path in sorted(
            pattern.parent.glob(glob.escape(pattern.stem).replace("{n}", "*") + ".*")
        ):
            match, same_format = re.fullmatch(numbered, path.stem), path.suffix == pattern.suffix
            if match and path.suffix in CONTAINERS and (int(match[1]) > count or not same_format):
                context.retire_file(path, remove=same_format)


def write_files(signal: Piecewise, targets: Sequence[Target], context: Context) -> None:
    """Write every target, all with the one gain at which none clips."""
    write_together([(signal, targets)], context)


def write_together(parts: Sequence[tuple[Piecewise, Sequence[Target]]], context: Context) -> None:
    """The same for several signals that must still add up, each with its own targets."""
    files = [(signal, t) for signal, own in parts for t in writable(own, signal.shape, context)]
    targets = [target for _, target in files]
    narrowest = min(
        (target.format for target in targets),
        key=lambda form: (form.subtype in FLOATS, SAMPLE_BYTES.get(form.subtype, 0)),
    )
    gain, staged = 1.0, [context.output_file(target.path) for target in targets]
    if narrowest.subtype not in FLOATS:
        peak = max(float(signal.measures.peaks.max()) for signal, _ in parts)
        what = "everything" if targets[1:] else targets[0].path
        gain = fitting_gain(peak, narrowest, what, context)

    def write_file(n: int) -> None:
        signal, (path, rows, form, like) = files[n]
        writing.write(staged[n], Picked(signal, rows), gain, form, PurePath(path).name, like)

    map_each(write_file, len(files))


def writable(targets: Sequence[Target], shape: Shape, context: Context) -> list[Target]:
    """`targets` in formats that hold `shape`. Raises if one would replace somebody else's file."""
    for target in targets:
        context.destination(target.path)
    return [
        target._replace(
            format=writing.fitting_format(target.format, len(target.rows), shape.length, shape.rate)
        )
        for target in targets
    ]


def fitting_gain(peak: float, form: Format, what: str, context: Context) -> float:
    """The one gain for all channels that lets the encoding hold `peak`, with a warning if not 1."""
    lossless = form.subtype in SAMPLE_BYTES
    if peak <= (1 if lossless else LOSSY_HEADROOM):
        if 0 < peak < FAINT:
            context.warn(
                f"the peak is only {20 * np.log10(peak):.0f} dB: float WAV would keep more"
            )
        return 1
    gain = (HEADROOM if lossless else LOSSY_HEADROOM) / peak
    context.warn(f"turned {what} down by {-20 * np.log10(gain):.1f} dB, or it would clip")
    return gain
