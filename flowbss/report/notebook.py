"""What a notebook shows for a value. These are fragments, which take on the notebook's theme."""

from flowbss.report.sounds import Sound
from flowbss.scores import Scores
from flowbss.templating import render
from flowbss.values import Signal


def signal_html(signal: Signal) -> str:
    """A player for each source or channel, or a trace if the signal is too slow to hear."""
    sound = Sound.of(signal)
    tracks = sound.tracks("Source" if signal.microphones else "Channel", pictures=False)
    return render("flowbss.report", "signal.html", sound=sound, tracks=tracks)


def scores_html(scores: Scores) -> str:
    return render("flowbss.report", "scores.html", scores=scores)
