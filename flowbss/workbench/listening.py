"""What a wire carried and how a run scored, as HTML in the report's style."""

from typing import Any

from flowbss.errors import FlowError
from flowbss.values.activity import Activity
from flowbss.values.scores import History, figure
from flowbss.views.plots.pictures import Picture
from flowbss.views.previews import preview
from flowbss.views.report import media
from flowbss.views.report.runs import Curve
from flowbss.views.report.sounds import Sound
from flowbss.views.report.timeline import Timeline
from flowbss.views.templating import render
from flowbss.workbench.trials import Trial

MOST_SECONDS, MOST_TRACKS = 60, 8
PICTURE_INCHES = 5  # so that the lettering can be read in a narrow pane


def wire_html(trial: Trial, wire: str) -> str:
    """Players and spectrograms, a timeline, a curve, a table or a picture, as suits the value."""
    parts: dict[str, Any] = dict.fromkeys(("sound", "timeline", "curve", "table", "picture"))
    try:
        shown = preview(value := trial.value(wire))
        if shown.signal:
            sound = Sound.of(shown.signal, seconds=MOST_SECONDS)
            parts |= {"sound": sound, "tracks": sound.tracks(most=MOST_TRACKS)}
        elif isinstance(value, Activity):
            parts["timeline"] = Timeline.of(value)
        elif isinstance(value, History) and len(value.values):
            parts["curve"] = Curve.of(value)
        elif shown.draw:
            (drawn := shown.draw()).set_figwidth(PICTURE_INCHES)
            parts["picture"] = media.data_uri(Picture(drawn).png(), "image/png")
        else:
            parts["table"] = shown.table
        text = shown.text
    except FlowError as error:
        text = str(error)
    return render("flowbss.workbench", "wire.html", text=text, **parts)


def outcome_html(trial: Trial, kept: Trial | None) -> str:
    """The mean of each score, beside that of the `kept` run, and the blocks' notes and warnings."""
    now, before = _means(trial), _means(kept) if kept else {}
    rows = [["", "A", "B", "B - A"] if kept else ["", "mean"]]
    several = len({wire for wire, _ in before | now}) > 1
    for key in before | now:
        row = [figure(side[key]) if key in side else "" for side in (before, now)]
        change = f"{now[key] - before[key]:+z.2f}" if all(row) else ""
        rows.append([".".join(key) if several else key[1], *([*row, change] if kept else row[1:])])
    return render("flowbss.workbench", "outcome.html", rows=rows, trial=trial)


def _means(trial: Trial) -> dict[tuple[str, str], float]:
    tables = trial.scores.items()
    return {(wire, name): mean for wire, table in tables for name, mean in table.means.items()}
