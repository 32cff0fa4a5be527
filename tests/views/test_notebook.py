import html

import numpy as np
import pytest

import flowbss
from flowbss import History, Masks, Matrix
from flowbss.authoring.run import Run
from flowbss.blocks import Stft
from flowbss.experiments import sweep
from flowbss.recording.results import RecordingResult
from flowbss.values.iterates import Iterates
from flowbss.values.piecewise import Held
from helpers import room_scene

SCENE = room_scene(duration=2)
SPECTRA = Stft(size=256)(SCENE["mixture"])
MARKUP = "<script>"


@pytest.mark.parametrize(
    ("value", "players"),
    [
        (SPECTRA, 2),
        (SCENE["images"], 2),
        (Masks(np.full(SPECTRA.data.shape, 0.5), 8000, SPECTRA.framing), 0),
        (History([2, 1], True), 0),
        (Iterates([lambda: SPECTRA], True), 0),
        (Matrix(np.eye(2)), 0),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_value_has_a_picture_and_those_that_sound_have_players(value, players):
    shown = value._repr_html_()
    assert (shown.count("data:image/png"), shown.count("<audio")) == (1, players)


def test_a_result_shows_each_value_by_name_and_keeps_text_as_text():
    run = Run()
    run.warnings.append(MARKUP)
    values = {"sources": Held(SCENE["mixture"]), MARKUP: [MARKUP], "skipped": None}
    shown = RecordingResult(values, run)._repr_html_()
    assert (shown.count("<audio"), shown.count(html.escape(MARKUP)), MARKUP in shown) == (
        2,
        3,
        False,
    )


def test_a_sweep_shows_its_table():
    graph = flowbss.Graph.from_yaml(
        "blocks: {a: {type: sine}, b: {type: non_gaussianity, in: a}}\noutputs: {shape: b}"
    )
    shown = sweep(graph, {"case": {MARKUP: {}, "b": {}}}, seeds=2)._repr_html_()
    for part in (html.escape(MARKUP), ">-1.50 ± 0.00<", "Mean ± standard deviation of 2 runs."):
        assert part in shown
