"""The base of the blocks that draw a picture."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, field_validator

from flowbss.authoring.block import Block, checked_inputs
from flowbss.authoring.context import Context
from flowbss.authoring.paths import OutputFile, suffix_among
from flowbss.authoring.run import Run
from flowbss.views.plots.canvas import MOST_INCHES, PLAIN, SUFFIXES, fit_to_page, save_figure
from flowbss.views.plots.pictures import Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Titles = Annotated[list[str] | None, Field(description="A name for each input, in their order.")]
Inches = Annotated[
    float | None, Field(ge=1, le=MOST_INCHES, description="In inches; null suits what is drawn.")
]


class Plot(Block):
    """A subclass's `run` draws a figure, starting from `plots.canvas`, and calls `save`."""

    side_effects = True

    path: OutputFile | None = Field(
        None,
        description="Its suffix picks the format: png, svg or pdf. With null, a notebook shows the "
        "picture, and a command writes a PNG named after the block.",
    )
    title: str | None = Field(None, description="A heading over the whole picture.")
    width: Inches = None
    height: Inches = None
    font_size: float | None = Field(
        None, ge=1, le=100, description="Of all its text, in points; null is 8 to 12."
    )

    @field_validator("path")
    @classmethod
    def _format_exists(cls, path: str | None) -> str | None:
        if path is not None:
            suffix_among(path, SUFFIXES)
        return path

    def output_paths(self) -> list[str]:
        return super().output_paths() + ([self.path] if self.path else [])

    def save(self, figure: "Figure", context: Context) -> None:
        if self.title:
            figure.suptitle(self.title, **PLAIN)
        fit_to_page(figure, self.width, self.height, self.font_size)
        if self.path:
            save_figure(figure, context.output_file(self.path))
        else:
            context.show(Picture(figure))

    def __call__(self, *inputs: Any, seed: int = 0, **named: Any) -> Picture | None:
        """Draw, and return the picture unless it went to a `path`."""
        with Run(seed=seed) as run:
            run.call(
                self.type_name, self, checked_inputs(self.type_name, self.ports(), inputs, named)
            )
        return run.pictures.get(self.type_name)
