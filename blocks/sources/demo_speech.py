"""The synthesised voices that ship with flowbss."""

from pathlib import Path
from typing import Literal, get_args

import numpy as np
from pydantic import Field

from flowbss import audio_files
from flowbss.block import Block
from flowbss.blocks.preprocessing.resample import resample
from flowbss.values import Signal

Voice = Literal["ljspeech", "john", "cori", "espeak_low", "espeak_high"]

FOLDER = Path(__file__).with_name("voices")


class DemoSpeech(Block):
    """Up to five synthesised voices, one a channel, each ten seconds long and equally loud."""

    count: int = Field(2, ge=1, le=5, description="How many voices: a woman, a man, then others.")
    voices: list[Voice] | None = Field(
        None, min_length=1, description="The voices by name, in place of the first `count`."
    )
    rate: int = Field(16_000, ge=1000, le=768_000, description="Samples a second.")
    duration: float = Field(10, gt=0, le=10, description="In seconds.")

    def run(self) -> Signal:
        names = self.voices or get_args(Voice)[: self.count]
        clips = [audio_files.read(FOLDER / f"{name}.flac", 0, self.duration) for name in names]
        voices = Signal(np.vstack([clip.data for clip in clips]), clips[0].rate, names=tuple(names))
        return resample(voices, self.rate)
