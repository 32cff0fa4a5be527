"""What a notebook shows for a value. These are fragments, which take on the notebook's theme."""

from typing import Any

from flowbss.values.activity import Activity
from flowbss.values.piecewise import Piecewise
from flowbss.values.scores import Scores
from flowbss.values.signals import Signal
from flowbss.views.drawing import diagram_of, to_svg
from flowbss.views.previews import preview
from flowbss.views.report.sounds import Sound
from flowbss.views.report.timeline import Timeline
from flowbss.views.templating import render
from flowbss.wiring.graph import Graph
from flowbss.wiring.scheduler import Result


def signal_html(signal: Signal | Piecewise) -> str:
    """A player for each source or channel, or a trace if the signal is too slow to hear."""
    sound = Sound.of(signal)
    tracks = sound.tracks(pictures=False)
    return render("flowbss.views.report", "signal.html", sound=sound, tracks=tracks)


def activity_html(activity: Activity) -> str:
    """A timeline with a lane for each talker."""
    return render("flowbss.views.report", "activity.html", timeline=Timeline.of(activity))


def scores_html(scores: Scores) -> str:
    return render("flowbss.views.report", "scores.html", scores=scores)


def preview_html(value: object) -> str:
    return preview(value).html()


def result_html(result: Result) -> str:
    """Each value and picture by its name, between the run's notes and its warnings."""
    named = (*result.stored.items(), *result.pictures.items())
    fragments = [(name, _html(value)) for name, value in named]
    return render("flowbss.views.report", "result.html", result=result, fragments=fragments)


def _html(value: Any) -> str:
    if isinstance(value, Piecewise):  # it may not fit in memory
        return signal_html(value)
    return getattr(value, "_repr_html_", lambda: None)() or preview_html(value)


def graph_svg(graph: Graph) -> str:
    return to_svg(diagram_of(graph))


def table_html(cells: list[list[str]], labels: int, notes: list[str]) -> str:
    """A header and rows, of which the first `labels` columns are text."""
    return render("flowbss.views.report", "table.html", cells=cells, labels=labels, notes=notes)
