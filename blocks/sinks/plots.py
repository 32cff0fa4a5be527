"""Pictures of signals, systems, histories and turns. `flowbss.views.plots` draws them."""

from typing import Annotated

from pydantic import Field, NonNegativeInt

from flowbss.authoring.context import Context
from flowbss.blocks.sinks.plot import Plot, Titles
from flowbss.values.activity import Activity
from flowbss.values.directions import Directions
from flowbss.values.scores import History
from flowbss.values.signals import Signal, Spectrogram
from flowbss.values.systems import LinearSystem
from flowbss.views.plots.components import draw_components
from flowbss.views.plots.directions import draw_directions
from flowbss.views.plots.histories import draw_convergence
from flowbss.views.plots.signals import (
    RANGE_DB,
    draw_scatter,
    draw_spectra,
    draw_spectrograms,
    draw_waveforms,
)
from flowbss.views.plots.systems import Domain, draw_performance
from flowbss.views.plots.turns import draw_activity

FrameSize = Annotated[
    int | None,
    Field(ge=8, le=16_384, description="The frame length in samples; null is 32 ms of sound."),
]


class PlotWaveforms(Plot):
    """Draw signals against time, side by side, with a row for each channel."""

    titles: Titles = None

    def run(self, signals: list[Signal], context: Context) -> None:
        self.save(draw_waveforms(signals, self.titles), context)


class PlotSpectrograms(Plot):
    """Draw spectrograms side by side, with a row for each channel.

    Each input is in dB below its own peak. A Spectrogram is drawn in the frames that it has.
    """

    titles: Titles = None
    size: FrameSize = None
    range_db: float = Field(RANGE_DB, gt=0, le=200, description="How far below the peak to show.")

    def run(self, signals: list[Signal | Spectrogram], context: Context) -> None:
        figure = draw_spectrograms(signals, self.titles, size=self.size, range_db=self.range_db)
        self.save(figure, context)


class PlotSpectra(Plot):
    """Draw long-term spectra over one another, at equal power, with a panel for each channel."""

    titles: Titles = None
    size: FrameSize = None

    def run(self, signals: list[Signal], context: Context) -> None:
        self.save(draw_spectra(signals, self.titles, size=self.size), context)


class PlotScatter(Plot):
    """Draw one channel against another, for each input. Independent ones line up with the axes."""

    titles: Titles = None
    channels: tuple[NonNegativeInt, NonNegativeInt] = Field(
        (0, 1), description="The channel across and the channel up, counting from 0."
    )

    def run(self, signals: list[Signal], context: Context) -> None:
        self.save(draw_scatter(signals, self.titles, channels=self.channels), context)


class PlotPerformance(Plot):
    """Draw a `performance_matrix`, or any other system: its filters, and their gains by frequency.

    A system without filters is drawn as its one matrix.
    """

    domain: Domain = Field("both", description="Which view of the filters to draw.")
    rate: float | None = Field(
        None, gt=0, description="Samples a second, for axes in ms and Hz; null counts in samples."
    )

    def run(self, system: LinearSystem, context: Context) -> None:
        self.save(draw_performance(system, domain=self.domain, rate=self.rate), context)


class PlotConvergence(Plot):
    """Draw the histories of iterative blocks. A line ends in a dot if its block converged."""

    titles: Titles = None

    def run(self, histories: list[History], context: Context) -> None:
        self.save(draw_convergence(histories, self.titles), context)


class PlotActivity(Plot):
    """Draw who speaks when, with a lane for each talker.

    Each talker of a `reference` is drawn in grey, in the lane of the talker who matches them best.
    """

    def run(self, activity: Activity, context: Context, reference: Activity | None = None) -> None:
        self.save(draw_activity(activity, reference), context)


class PlotDirections(Plot):
    """Draw what `locate` found, from above: each source's response by azimuth, and its peak."""

    def run(self, directions: Directions, context: Context) -> None:
        self.save(draw_directions(directions), context)


class PlotComponents(Plot):
    """Draw each separated component's trace, its spectrum, and its weight on each channel."""

    components: list[NonNegativeInt] | None = Field(
        None, min_length=1, description="Which to draw, counting from 0; null draws all."
    )

    def run(self, sources: Signal, context: Context) -> None:
        self.save(draw_components(sources, self.components), context)
