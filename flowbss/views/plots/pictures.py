"""The pictures of plot blocks that were given no path."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING

from flowbss.authoring.run import Run
from flowbss.views.plots.canvas import save_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SCREEN_DOTS_AN_INCH = 110


@dataclass(frozen=True)
class Picture:
    """A matplotlib `figure` that a notebook shows, with no need of pyplot."""

    figure: "Figure"

    def png(self) -> bytes:
        file = io.BytesIO()
        self.figure.savefig(file, format="png", dpi=SCREEN_DOTS_AN_INCH)
        return file.getvalue()

    _repr_png_ = png


def write_pictures(run: Run) -> None:
    """Where there is no notebook to show them, each becomes a PNG named after its block."""
    for name, picture in run.pictures.items():
        save_figure(picture.figure, run.staging.stage(f"{name}.png"))
