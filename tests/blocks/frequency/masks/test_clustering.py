from dataclasses import replace

import numpy as np
import pytest
from talkers import meeting

from flowbss import Activity, FlowError
from flowbss.blocks import Clustering, Istft, Stft
from helpers import room_scene, sdr_gain, snr

STFT = Stft(size=1024, overlap=0.5, window="sqrt_hann")


def test_clustering_gives_three_voices_from_two_microphones_that_add_up():
    scene = room_scene(voices=3, microphones=2, duration=10)
    found = Istft()(Clustering(sources=3)(Stft(size=1024)(scene["mixture"])))
    assert sdr_gain(found, scene) > 9
    np.testing.assert_allclose(found.data.sum(axis=0), scene["mixture"].data[0], atol=1e-4)


def test_a_guide_gives_its_order_and_names_and_no_share_outside_its_turns():
    scene = meeting(3, 2)
    guide = replace(scene["activity"], names=("a", "b", "c")).permute([2, 0, 1])
    spectra = STFT(scene["mixture"])
    found = Clustering(iterations=3, refinements=3).all_outputs(spectra, guide)
    sources, masks = Istft()(found["sources"]), found["masks"]
    assert sources.names == masks.names == ("c", "a", "b")
    assert snr(sources.data, scene["images"].data[[2, 0, 1], 0]).min() > 12
    assert not masks.data[:, ~guide.widened(0.3, 0.3).at(spectra.times.clip(0, 11.99))].any()
    assert masks.data.sum(axis=1).max() < 1 + 1e-5


def test_turns_that_nearly_all_overlap_still_put_each_name_on_its_voice():
    scene = meeting(2, 2, 8, turns=(((0, 7),), ((1, 8),)))
    guide = replace(scene["activity"], names=("early", "late"))
    for order in [0, 1], [1, 0]:
        found = Clustering(iterations=5)(STFT(scene["mixture"]), guide.permute(order))
        assert snr(Istft()(found).data, scene["images"].data[order, 0]).min() > 10


@pytest.mark.parametrize(
    ("sources", "turns", "message"),
    [(3, [[0, 1], [1, 2]], "give 3 sources, but the guide has 2"), (None, [], "has no turns")],
)
def test_a_guide_that_does_not_fit_is_refused(sources, turns, message):
    with pytest.raises(FlowError, match=message):
        Clustering(sources=sources)(STFT(meeting(3, 2)["mixture"]), Activity(turns, 12))
