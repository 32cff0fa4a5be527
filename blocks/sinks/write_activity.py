"""Turns as a file."""

from pathlib import PurePath

from pydantic import Field, field_validator

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.paths import OutputFile, suffix_among
from flowbss.io import activity_files
from flowbss.values.activity import Activity


class WriteActivity(Block):
    """Write who speaks when, as RTTM or as a label track for Audacity.

    Sources without names are called `source_1` and so on, as their files are.
    """

    path: OutputFile = Field(description="Its suffix picks the format: rttm, or txt for labels.")
    recording: str | None = Field(
        None, description="The recording's name in each line of RTTM; null is the file's own."
    )

    @field_validator("path")
    @classmethod
    def _format_exists(cls, path: str) -> str:
        suffix_among(path, activity_files.SUFFIXES)
        return path

    def run(self, activity: Activity, context: Context) -> None:
        recording = self.recording or PurePath(self.path).stem
        activity_files.write(context.output_file(self.path), activity, recording)
