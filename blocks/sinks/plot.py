"""The base of the blocks that write a picture."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field, field_validator

from flowbss.authoring.block import Block
from flowbss.authoring.context import Context
from flowbss.authoring.paths import OutputFile, suffix_among
from flowbss.views.plots.canvas import PLAIN, SUFFIXES, save_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Titles = Annotated[list[str] | None, Field(description="A name for each input, in their order.")]


class Plot(Block):
    """A subclass's `run` draws a figure, starting from `plots.canvas`, and calls `save`."""

    path: OutputFile = Field(description="Its suffix picks the format: png, svg or pdf.")
    title: str | None = Field(None, description="A heading over the whole picture.")

    @field_validator("path")
    @classmethod
    def _format_exists(cls, path: str) -> str:
        suffix_among(path, SUFFIXES)
        return path

    def save(self, figure: "Figure", context: Context) -> None:
        if self.title:
            figure.suptitle(self.title, **PLAIN)
        save_figure(figure, context.output_file(self.path))
