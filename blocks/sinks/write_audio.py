"""Results as audio files."""

from pathlib import PurePath
from typing import Literal, Self

import numpy as np
import soundfile as sf
from pydantic import Field, model_validator

from flowbss import audio_files
from flowbss.block import Block
from flowbss.context import Context
from flowbss.errors import FlowError, listing
from flowbss.paths import OutputFile
from flowbss.values import Signal

CONTAINERS = {".wav": "WAV", ".flac": "FLAC", ".aiff": "AIFF", ".ogg": "OGG", ".mp3": "MP3"}
SUBTYPES = {"float": "FLOAT", "pcm16": "PCM_16", "pcm24": "PCM_24", "pcm32": "PCM_32"}
HEADROOM = 0.99


class WriteAudio(Block):
    """Write a signal as one audio file, or as one file a source.

    Nothing is clipped: where the encoding could not hold the peak, all channels are turned down
    together, with a warning.
    """

    path: OutputFile = Field(
        description="Its suffix picks the format: wav, flac, aiff, ogg or mp3. With `{n}` in it, "
        "each source gets a file of its own, counting from 1."
    )
    encoding: Literal["float", "pcm16", "pcm24", "pcm32"] | None = Field(
        None, description="null is the most exact that the format has: float for WAV."
    )

    @model_validator(mode="after")
    def _format_exists(self) -> Self:
        self.format()
        return self

    def format(self) -> tuple[str, str]:
        """libsndfile's names for the container and the encoding."""
        suffix = PurePath(self.path).suffix.lower()
        if suffix not in CONTAINERS:
            raise FlowError(f"cannot write {self.path}: end the path in {listing(CONTAINERS)}")
        container = CONTAINERS[suffix]
        wanted = [SUBTYPES[self.encoding]] if self.encoding else ["FLOAT", "PCM_24", None]
        for subtype in wanted:
            if subtype is None or sf.check_format(container, subtype):
                return container, subtype or sf.default_subtype(container)
        raise FlowError(f"cannot write {self.encoding} in {suffix}: leave `encoding` out")

    def run(self, signal: Signal, context: Context) -> None:
        container, subtype = self.format()
        if signal.rate != int(signal.rate):
            raise FlowError(f"an audio file needs a whole number as its rate, not {signal.rate}")
        samples = signal.data
        if subtype != "FLOAT" and (peak := np.abs(samples).max()) > 1:
            samples = samples * (HEADROOM / peak)
            context.warn(
                f"turned down by {20 * np.log10(peak / HEADROOM):.1f} dB, or it would clip"
            )
        parts = np.split(samples, signal.sources if "{n}" in self.path else 1)
        for n, part in enumerate(parts, start=1):
            file = context.output_file(self.path.replace("{n}", str(n)))
            audio_files.write(file, part, int(signal.rate), container, subtype)
