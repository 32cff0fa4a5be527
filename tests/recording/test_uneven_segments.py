import numpy as np
import pytest
import soxr

import flowbss
from flowbss import Graph, Signal
from flowbss.authoring.run import Run
from flowbss.blocks import DemoSpeech, DiffuseRoom
from flowbss.numerics.assignment import best_pairs
from flowbss.recording.driver import separate_piecewise
from flowbss.recording.layout import Layout
from flowbss.values.piecewise import Held
from helpers import snr

RATE = 4000  # a long recording at little cost
OPENING, LENGTH = 35 * RATE, 85 * RATE


def talkers():
    """Three clips that go round ever faster, as a separator could learn a plain loop by heart."""
    clips = DemoSpeech(count=3, rate=RATE)().data
    rounds = [soxr.resample(clips.T, speed, 1).T for speed in np.arange(0.85, 1.2, 0.03)]
    return np.hstack(rounds)[:, :LENGTH]


def quality(found, truth):
    return snr(found[best_pairs(truth @ found.T)[1]], truth).mean()


@pytest.mark.parametrize(
    ("opening_talkers", "rt60", "noise_db"),
    [(1, 0.3, -45), (1, 0.12, -200), (0, 0.3, -40)],
    ids=["monologue", "dry monologue", "hiss"],
)
def test_what_follows_a_long_opening_is_as_good_as_alone(
    monkeypatch, opening_talkers, rt60, noise_db
):
    layout = Layout(segment=54 * RATE, overlap=3 * RATE, excerpt=5 * RATE, excerpts=6)
    monkeypatch.setattr(Layout, "suiting", lambda *_: layout)
    dry = talkers()
    noise = np.random.default_rng(0).normal(0, dry.std() * 10 ** (noise_db / 20), dry.shape)
    dry[opening_talkers:, :OPENING] = 0
    images = DiffuseRoom(rt60=rt60).all_outputs(Signal(dry, RATE))["images"].data
    mixture = images.sum(axis=0) + noise
    with Run() as run:
        found = separate_piecewise(Graph.load("auto"), Held(Signal(mixture, RATE)), run).outputs[
            "sources"
        ]
    after = np.s_[:, OPENING : OPENING + 30 * RATE]  # the first segment ends 9 s into this
    truth, alone = images[:, 0][after], flowbss.separate(mixture[after], RATE)
    assert quality(found.whole().data[after], truth) > quality(alone, truth) - 1 > 12
