"""Results as audio files."""

import glob
import re
from pathlib import Path, PurePath
from typing import Literal, Self

import numpy as np
import soundfile as sf
from pydantic import Field, model_validator

from flowbss import audio_files
from flowbss.audio_files import Format
from flowbss.block import Block
from flowbss.context import Context
from flowbss.errors import FlowError, listing
from flowbss.paths import OutputFile
from flowbss.values import Signal

CONTAINERS = {".wav": "WAV", ".flac": "FLAC", ".aiff": "AIFF", ".ogg": "OGG", ".mp3": "MP3"}
SUBTYPES = {"float": "FLOAT", "pcm16": "PCM_16", "pcm24": "PCM_24", "pcm32": "PCM_32"}
HEADROOM = 0.99
LOSSY_HEADROOM = 0.9  # a lossy codec's peaks overshoot


class WriteAudio(Block):
    """Write a signal as one audio file, or as one file a source.

    Nothing is clipped: where the encoding could not hold the peak, all channels are turned down
    together, with a warning. It replaces only files that flowbss wrote, and removes the numbered
    ones that an earlier run left beyond this run's.
    """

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
        suffix = PurePath(self.path).suffix.lower()
        if suffix not in CONTAINERS:
            raise FlowError(f"cannot write {self.path}: end the path in {listing(CONTAINERS)}")
        container = CONTAINERS[suffix]
        wanted = [SUBTYPES[self.encoding]] if self.encoding else ["FLOAT", "PCM_24", None]
        for subtype in wanted:
            if subtype is None or sf.check_format(container, subtype):
                return Format(container, subtype or sf.default_subtype(container))
        raise FlowError(f"cannot write {self.encoding} in {suffix}: leave `encoding` out")

    def run(self, signal: Signal, context: Context) -> None:
        paths = self.paths(signal.sources, context)
        form = self.format().holding(signal.channels // len(paths), signal.length, signal.rate)
        samples = signal.data * fitting_gain(float(np.abs(signal.data).max()), form, context)
        for path, part in zip(paths, np.split(samples, len(paths)), strict=True):
            file = context.output_file(path)
            audio_files.write(file, part, int(signal.rate), form, PurePath(path).name)
        self.retire_stale(len(paths), context)

    def paths(self, sources: int, context: Context) -> list[str]:
        """The files for this many sources. Raises if one would replace somebody else's."""
        count = sources if "{n}" in self.path else 1
        paths = [self.path.replace("{n}", str(n + 1)) for n in range(count)]
        for path in paths:
            destination = context.destination(path)
            if destination.is_file() and not audio_files.written_by_us(destination):
                raise FlowError(
                    f"{destination} exists and flowbss did not write it: move it or change -o"
                )
        return paths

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
                _retire(path, same_format, context)


def _retire(path: Path, replaceable: bool, context: Context) -> None:
    if replaceable and audio_files.written_by_us(path) and context.remove_file(path):
        context.warn(f"removed {path}, which an earlier run left")
    else:
        context.warn(f"{path} is not from this run; it was left as it is")


def fitting_gain(peak: float, form: Format, context: Context) -> float:
    """The one gain for all channels that lets the encoding hold `peak`, with a warning if not 1."""
    lossless = form.subtype in SUBTYPES.values()
    if form.subtype == "FLOAT" or peak <= (1 if lossless else LOSSY_HEADROOM):
        if form.subtype != "FLOAT" and 0 < peak < 1e-3:
            context.warn(
                f"the peak is only {20 * np.log10(peak):.0f} dB: float WAV would keep more"
            )
        return 1
    gain = (HEADROOM if lossless else LOSSY_HEADROOM) / peak
    context.warn(f"turned everything down by {-20 * np.log10(gain):.1f} dB, or it would clip")
    return gain
