import numpy as np
import pytest

from flowbss import FlowError, Signal
from flowbss.blocks import (
    ApplyMasks,
    Beamformer,
    IdealMasks,
    Istft,
    MasksFromSources,
    Prepare,
    Stft,
    Whiten,
)
from helpers import room_scene, sdr_gain

STFT = Stft(size=512)


@pytest.mark.parametrize(
    ("form", "expected"),
    [("power", [9 / 14, 4 / 14]), ("magnitude", [3 / 6, 2 / 6]), ("binary", [1, 0])],
)
def test_ideal_masks_share_with_the_background(form, expected):
    sound = np.random.default_rng(0).standard_normal(4000)
    sources = Signal(np.outer([3, 2], sound), 8000, names=["ann", "bob"])
    masks = IdealMasks(form=form)(STFT(Signal(6 * sound, 8000)), sources)
    np.testing.assert_allclose(masks.data - np.reshape(expected, (2, 1)), 0, atol=1e-6)
    assert masks.names == ("ann", "bob")


def test_masks_from_sources_find_their_microphone_and_their_levels():
    scene = room_scene()
    spectrogram, ideal = STFT(scene["mixture"]), IdealMasks(microphone=1)
    files = Signal(scene["images"].at(1).data * [[0.1], [-7]], 8000)
    for sources in files, Stft(size=2048)(files):
        found = MasksFromSources()(spectrogram, sources)
        assert np.abs(found.data - ideal(spectrogram, scene["images"]).data).mean() < 1e-4


def test_one_source_of_two_leaves_the_other_to_the_background():
    scene = room_scene()
    spectrogram, first = STFT(scene["mixture"]), scene["images"].data[0]
    both = IdealMasks()(spectrogram, scene["images"])
    for sources in Signal(first[0], 8000), Signal(first, 8000, channels_per_source=2):
        masks = MasksFromSources()(spectrogram, sources)
        assert np.corrcoef(masks.background.ravel(), both.data[:, 1].ravel())[0, 1] > 0.9


def test_masked_sources_add_up_to_the_microphone_even_after_prepare():
    scene = room_scene()
    masks = IdealMasks()(STFT(scene["mixture"]), scene["images"])
    sources = Istft()(ApplyMasks(reference="all")(STFT(Prepare()(scene["mixture"])), masks))
    x = scene["mixture"].data
    np.testing.assert_allclose(
        sources.data[:2] + sources.data[2:], (x.T - x.mean(axis=1)).T, atol=1e-6
    )
    assert sdr_gain(sources, scene) > 10


def test_after_a_beamformer_each_source_gets_its_own_mask():
    scene = room_scene()
    masks = IdealMasks()(spectrogram := STFT(scene["mixture"]), scene["images"])
    beams = Beamformer()(spectrogram, masks)
    filtered = ApplyMasks(floor=0.1)(beams, masks)
    np.testing.assert_allclose(filtered.data, beams.data * np.maximum(masks.data, 0.1))


def test_sources_that_do_not_fit_are_refused():
    mixture = room_scene()["mixture"]
    with pytest.raises(FlowError, match="put `project_back` before it"):
        MasksFromSources()(STFT(mixture), Whiten()(STFT(mixture)))
    with pytest.raises(FlowError, match="`trim` or `resample`"):
        IdealMasks()(STFT(mixture), Signal(mixture.data[:, 1:], 8000))
