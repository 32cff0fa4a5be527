"""Dry sources from a corpus."""

from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.paths import InputFile
from flowbss.blocks.sources.demo_speech import dry_sources
from flowbss.errors import FlowError, counted
from flowbss.io.audio.reading import AUDIO_SUFFIXES
from flowbss.values.signals import HIGHEST_RATE, Signal


class DrawFiles(Block):
    """Draw different audio files from a folder by the run's seed, as equally loud sources."""

    folder: InputFile = Field(description="It is searched with all the folders inside it.")
    count: int = Field(2, ge=1, le=1024, description="How many files.")
    rate: int = Field(16_000, ge=1000, le=HIGHEST_RATE, description="They are resampled to this.")
    duration: float | None = Field(
        None, gt=0, description="The most seconds; null is as long as the shortest of them."
    )

    def run(self, context: Context) -> Signal:
        files = sorted(
            path
            for path in context.input_folder(self.folder).rglob("[!.]*")
            if path.suffix.lower() in AUDIO_SUFFIXES and path.is_file()
        )
        if len(files) < self.count:
            raise FlowError(
                f"{self.folder} has {counted(len(files), 'audio file')}, not {self.count}"
            )
        chosen = context.rng.choice(len(files), self.count, replace=False)
        return dry_sources([files[n] for n in chosen], self.rate, self.duration, context)
