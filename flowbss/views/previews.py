"""Any value on a wire, in a form to hear or see."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from flowbss.numerics import Array
from flowbss.values.activity import Activity
from flowbss.values.devices import to_host
from flowbss.values.directions import Directions
from flowbss.values.images import Images
from flowbss.values.iterates import Iterates
from flowbss.values.masks import Masks
from flowbss.values.scores import History, Scores
from flowbss.values.signals import LOWEST_AUDIO_RATE, Signal, Spectrogram
from flowbss.values.systems import LinearSystem
from flowbss.views.plots.directions import draw_directions
from flowbss.views.plots.histories import draw_convergence
from flowbss.views.plots.masks import draw_masks
from flowbss.views.plots.pictures import Picture
from flowbss.views.plots.signals import draw_spectrograms, draw_waveforms
from flowbss.views.plots.systems import draw_performance
from flowbss.views.plots.turns import draw_activity
from flowbss.views.report import media
from flowbss.views.templating import render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CHANNELS = 16  # in a picture
MOST_FILTERS = 64  # in a picture, where each has a panel


@dataclass(frozen=True)
class Preview:
    """A value as `text`, and where it has them, a `signal` to play, a `picture` and a `table`."""

    text: str
    signal: Signal | None = None
    draw: Callable[[], "Figure"] | None = None
    table: Scores | None = None

    @cached_property
    def picture(self) -> bytes | None:
        """As PNG. It is drawn when it is first asked for, and `draw()` gives the figure itself."""
        return Picture(self.draw()).png() if self.draw else None

    def html(self) -> str:
        """A fragment that holds its own players, picture and table."""
        audible = self.signal and self.signal.rate >= LOWEST_AUDIO_RATE
        return render(
            "flowbss.views.report",
            "preview.html",
            preview=self,
            players=self.signal._repr_html_() if self.signal and audible else "",
            picture=self.picture and media.data_uri(self.picture, "image/png"),
        )

    _repr_html_ = html


def preview(value: Any) -> Preview:
    """Any value in a form to hear or see. A type that flowbss does not know gives its text."""
    match value := to_host(value):
        case None:
            return Preview("empty: its branch was not taken")
        case Signal():
            draw = draw_spectrograms if value.rate >= LOWEST_AUDIO_RATE else draw_waveforms
            return Preview(repr(value), value, lambda: draw([_first_channels(value)]))
        case Spectrogram():
            return Preview(
                repr(value), value.to_signal(), lambda: draw_spectrograms([_first_channels(value)])
            )
        case Images():
            return Preview(repr(value), value.as_signal(), preview(value.at(0)).draw)
        case Iterates() if len(value):
            return Preview(f"{value!r}, of which this is the last", draw=preview(value[-1]).draw)
        case Masks():
            return Preview(repr(value), draw=partial(draw_masks, value))
        case Activity():
            return Preview(str(value), draw=partial(draw_activity, value))
        case History():
            return Preview(str(value), draw=partial(draw_convergence, [value]))
        case Directions():
            return Preview(str(value), draw=partial(draw_directions, value), table=value)
        case Picture(figure):
            return Preview("", draw=lambda: figure)
        case Scores():
            return Preview(str(value), table=value)
        case LinearSystem():
            outputs, inputs = value.shape
            fits = value.instantaneous or outputs * inputs <= MOST_FILTERS
            text = f"a linear system from {inputs} channels to {outputs}"
            return Preview(text, draw=partial(draw_performance, value) if fits else None)
    return Preview(str(value))


def _first_channels(value: Signal | Spectrogram) -> Any:
    if value.channels <= MOST_CHANNELS:
        return value
    data: Array = value.data[..., :MOST_CHANNELS, :]
    return value.with_data(data, names=value.names[:MOST_CHANNELS])
