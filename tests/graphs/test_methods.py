"""What `separate` promises, on the shipped methods."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import flowbss
from flowbss import FlowError, FlowWarning, Signal
from flowbss.blocks import AddNoise, BssEval, DemoSpeech, Filter, MatrixMixer, Resample
from flowbss.wiring import graph_file
from helpers import room_scene, sdr_gain

METHODS = [
    name for name, path in graph_file.shipped_graphs().items() if path.parent.name == "methods"
]
SCENE = room_scene(duration=4)
MIX, TRUTH = SCENE["mixture"].data, SCENE["images"].at(0).data


def separate(mixture, rate=8000, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FlowWarning)
        return flowbss.separate(mixture, rate, **options)


def sdr(method, mixture=MIX, truth=TRUTH, rate=8000):
    found = Signal(separate(mixture, rate, method=method), rate)
    return BssEval(taps=256)(found, Signal(truth, rate)).means["sdr"]


clean_sdr = cache(sdr)


def both(change):
    return change(MIX), change(TRUTH)


AWKWARD = {
    "quiet": both(lambda x: x * 1e-6),
    "loud": both(lambda x: x * 32_768),
    "offset": (MIX + np.array([[0.1], [-0.05]]), TRUTH),
    "quiet inverted microphone": (MIX * [[1], [-1e-3]], TRUTH),
    "silence": both(lambda x: np.insert(x, [0] * 8000 + [15_000] * 8000, 0, axis=1)),
    "empty upper band": both(lambda x: Filter(high=2000, order=16)(Signal(x, 8000)).data),
    "prime length": both(lambda x: x[:, :31_991]),
    "dead first and a duplicate": (np.vstack([0 * MIX[:1], MIX, MIX[1:]]), TRUTH),
    "eight bits": (np.round(MIX * 127 / np.abs(MIX).max()), TRUTH),
    "higher rate": (*both(lambda x: Resample(rate=22_050)(Signal(x, 8000)).data), 22_050),
}


@pytest.mark.parametrize(
    ("method", "kind"),
    [(method, kind) for method in ("auto", "fast") for kind in AWKWARD]
    + [
        (method, kind)
        for method in ("auxiva", "fdica", "ilrma", "fastmnmf")
        for kind in ("silence", "empty upper band", "dead first and a duplicate")
    ],
)
def test_an_awkward_recording_separates_as_the_clean_one_does(method, kind):
    assert clean_sdr(method) > 10
    assert sdr(method, *AWKWARD[kind]) > clean_sdr(method) - 2


@pytest.mark.parametrize("method", METHODS)
def test_no_method_breaks_on_one_second_of_clipped_hum(method):
    hum = np.sin(2 * np.pi * 50 * np.arange(8000) / 8000) * [[0.03], [0.02]]
    mixture = np.clip(MIX[:, :8000] + hum, -0.04, 0.04)
    found = separate(mixture, method=method, sources=2)
    assert found.shape == (2, 8000)
    levels = found.std(axis=1) / mixture[0].std()
    assert 0.1 < levels.min() <= levels.max() < 1.5
    unexplained = mixture[0] - np.linalg.lstsq(found.T, mixture[0])[0] @ found
    takes_sound_out = method in ("debleed", "wpe")
    assert unexplained.std() < (0.7 if takes_sound_out else 0.25) * mixture[0].std()


@cache
def at_level(gain):
    return separate(gain * MIX[:, :12_000]) / gain


@settings(max_examples=8)
@given(st.floats(-12, 12))
def test_the_level_changes_only_the_level(exponent):
    assert at_level(1).std(axis=1).min() > 0.1 * MIX[0, :12_000].std()
    error = at_level(10**exponent) - at_level(1)
    assert error.std() < 0.003 * MIX[:, :12_000].std()  # single precision rounds differently


@pytest.mark.parametrize("method", ["auto", "ilrma", "fastmnmf", "clustering"])
def test_the_samples_do_not_depend_on_threads(method):
    mixture = room_scene()["mixture"].data
    options = {"method": method, "iterations": 6, "seed": 3}
    alone = separate(mixture, threads=1, **options)
    assert sdr_gain(Signal(alone, 8000), room_scene()) > 5
    with warnings.catch_warnings(), ThreadPoolExecutor(2) as pool:
        warnings.simplefilter("ignore", FlowWarning)
        runs = [pool.submit(flowbss.separate, mixture, 8000, threads=n, **options) for n in (2, 5)]
        for run in runs:
            np.testing.assert_array_equal(run.result(), alone)


def test_auto_gives_sources_that_add_up_to_the_first_live_microphone_loudest_first():
    mixture = np.vstack([0 * MIX[:1], MIX * [[1], [3]] + 0.2])
    with pytest.warns(FlowWarning, match="channel 0 is dead"):
        found = flowbss.separate(mixture, 8000)
    np.testing.assert_allclose(found.sum(axis=0), MIX[0] - MIX[0].mean(), atol=1e-5)
    assert found[0].std() > found[1].std()


def test_auto_gives_stereo_sources_from_stereo():
    found = flowbss.separate(MIX, 8000, reference="all").reshape(2, 2, -1)
    for microphone in (0, 1):
        scores = BssEval()(Signal(found[:, microphone], 8000), SCENE["images"].at(microphone))
        assert scores.means["si_sdr"] > 14


def test_auto_beats_fast_which_beats_auxiva():
    scene = room_scene(rt60=0.35, duration=10)
    gains = [
        sdr_gain(Signal(separate(scene["mixture"].data, method=method), 8000), scene)
        for method in ("auto", "fast", "auxiva")
    ]
    assert gains[0] > gains[1] + 3 > gains[2] + 3
    assert gains[0] > 17


def test_auto_does_better_with_spare_microphones():
    scene = room_scene(microphones=5)
    noisy = AddNoise(snr=15)(scene["mixture"]).data
    two, five = (Signal(separate(noisy[:count], sources=2), 8000) for count in (2, 5))
    assert sdr_gain(five, scene) > sdr_gain(two, scene) + 2


def test_auto_gives_more_sources_than_microphones():
    scene = room_scene(voices=3, microphones=2, duration=10)
    assert sdr_gain(Signal(separate(scene["mixture"].data, sources=3), 8000), scene) > 9


@pytest.mark.parametrize("voices", [2, 4])
def test_auto_gives_a_panned_mix_back_at_30_db(voices):
    mixed = MatrixMixer().all_outputs(DemoSpeech(count=voices, rate=8000)())
    found = Signal(separate(mixed["mixture"].data), 8000)
    assert BssEval()(found, mixed["images"])["si_sdr"].min() > 30


def test_auto_says_when_the_first_microphone_does_not_hear_a_source():
    hard_left = MatrixMixer(matrix=[[1, 0], [0.5, 1]])(DemoSpeech(duration=3)())
    with pytest.warns(FlowWarning) as said:
        flowbss.separate(hard_left.data, 16_000)
    assert "use --images" in str(said[0].message)
    assert "dB under the loudest" in str(said[1].message)


def test_dereverberation_is_asked_for():
    voice = DemoSpeech(count=1, rate=8000, duration=6)()
    wet = room_scene(voices=1, microphones=4, rt60=0.6)["mixture"].data
    plain, dry = (
        BssEval(taps=400)(Signal(separate(wet, sources=1, dereverberate=on), 8000), voice)["sdr"]
        for on in (False, True)
    )
    assert dry > plain + 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "auxiva", "sources": 3}, "cannot give 3 sources from 2 channels"),
        ({"method": "demo"}, "is not a method"),
        ({"method": "auxvia"}, "did you mean `auxiva`"),
        ({"fftsize": 512}, "did you mean `fft_size`"),
        ({"method": 3}, "a method is a name, a path or a Graph"),
        ({"sources": 0}, "greater than or equal to 1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(FlowError, match=message):
        flowbss.separate(MIX, 8000, **options)


@pytest.mark.parametrize(
    ("recording", "rate", "message"),
    [
        (8000, MIX, "and then its rate"),
        ("party.wav", 8000, "separate_files"),
        (MIX, "8000", "rate must be a number"),
        ([MIX[0], MIX[1, :-5]], 8000, "one length"),
    ],
)
def test_wrong_arguments_get_their_cause(recording, rate, message):
    with pytest.raises(FlowError, match=message):
        flowbss.separate(recording, rate)
