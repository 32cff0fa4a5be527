import json
import re
from pathlib import Path

import numpy as np
import pytest

from flowbss import Graph
from helpers import ROOT, room_scene, snr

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


def documented_methods():
    page = (ROOT / "docs/branching.md").read_text("utf-8")
    return [Graph.from_yaml(text) for text in re.findall(r"^```yaml\n(.*?)^```", page, re.M | re.S)]


@pytest.mark.parametrize("method", documented_methods(), ids=["beams", "bands", "direction"])
def test_the_methods_of_the_manual_separate(method):
    scene = room_scene()
    sources, images = method(scene["mixture"]), scene["images"].at(0).data
    wanted = images[-sources.sources :]  # the last one is at 135 degrees
    assert snr(sources.data[:, None], wanted).max(axis=0).min() > 10
