import json
from pathlib import Path

import numpy as np

from flowbss import Graph
from helpers import snr

SMALL = ("--set", "voices.rate=8000", "--set", "voices.duration=6", "--json")


def test_wpe_ilrma_and_mvdr_give_dry_voices(cli):
    scores = json.loads(cli("run", "wpe_ilrma_mvdr", *SMALL).out)["outputs"]["scores"]
    assert min(scores["sdr_gain"]) > 7
    assert min(scores["sir"]) > 20


def test_two_methods_share_the_spectrum(cli):
    scores = json.loads(cli("run", "two_bands", *SMALL).out)["outputs"]["scores"]
    assert min(scores["sdr_gain"]) > 12


def test_the_voice_straight_ahead_is_kept():
    graph = Graph.load("by_direction").swap("separate", "fast").set("voices.rate", 8000)
    result = graph.run(keep=["room.images"])
    np.testing.assert_allclose(sorted(result["directions"]["azimuth"]), [40, 90, 125], atol=2)
    assert snr(result["sources"].data[0], result["room.images"].data[1, 0]) > 8
    assert Path("directions.png").stat().st_size
