"""The synthesised voices that ship with flowbss."""

from pathlib import Path
from typing import Literal, get_args

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.paths import InputFile
from flowbss.blocks.preprocessing.resample import resample
from flowbss.blocks.sources.read_audio import open_input
from flowbss.errors import FlowError
from flowbss.values.signals import HIGHEST_RATE, Signal

Voice = Literal["ljspeech", "john", "cori", "espeak_low", "espeak_high"]

FOLDER = Path(__file__).with_name("voices")
LEVEL = 0.03  # RMS: low enough that a mixture of several stays under full scale


class DemoSpeech(Block):
    """Up to five synthesised voices of ten seconds, one a channel and equally loud.

    With `files`, your own dry sources take their place, so any graph built on it runs on them.
    """

    count: int = Field(2, ge=1, le=5, description="How many voices: a woman, a man, then others.")
    voices: list[Voice] | None = Field(
        None, min_length=1, description="The voices by name, in place of the first `count`."
    )
    files: list[InputFile] | None = Field(
        None, min_length=1, description="Audio files, one a source, in place of the voices."
    )
    rate: int = Field(16_000, ge=1000, le=HIGHEST_RATE, description="Samples a second.")
    duration: float | None = Field(
        None, gt=0, description="The most seconds; null is as long as the shortest clip."
    )

    def run(self, context: Context) -> Signal:
        names = self.voices or get_args(Voice)[: self.count]
        paths = self.files or [f"{FOLDER / name}.flac" for name in names]
        return dry_sources(list(map(Path, paths)), self.rate, self.duration, context)


def dry_sources(paths: list[Path], rate: int, duration: float | None, context: Context) -> Signal:
    """The first channel of each file, at one rate, length and level, named after its file."""
    clips = [
        resample(open_input(path, context, 0, duration).whole(), rate).data[0] for path in paths
    ]
    data = np.array([clip[: min(map(len, clips))] for clip in clips])
    for path, clip in zip(paths, data, strict=True):
        if not np.ptp(clip):
            raise FlowError(f"{path} is silent, so it cannot be a source")
    names = tuple(path.stem.encode(errors="replace").decode() for path in paths)  # if not UTF-8
    return Signal(data * (LEVEL / data.std(axis=1, keepdims=True)), rate, names=names)
