import json

import numpy as np
import pytest
import soundfile as sf
from mir_eval import separation

from flowbss import FlowError, Images
from flowbss.blocks import BssEval, BssEvalImages
from flowbss.numerics.threads import using_threads
from helpers import room_scene

TRUTH = room_scene(duration=2)["images"]
NAMES = ("sdr", "isr", "sir", "sar")


def spoiled(images):
    """In the other order, with leaks, a change of balance, an echo and noise."""
    leaky = np.einsum("rs,smt->rmt", [[0.1, 1], [1, -0.2]], images) * [[0.8], [1.1]]
    noise = np.random.default_rng(0).normal(size=images.shape) * images.std()
    return Images(leaky + 0.1 * np.roll(leaky, 9, axis=2) + 0.03 * noise, 8000)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_it_agrees_with_mir_eval():
    estimate = spoiled(TRUTH.data)
    with using_threads(1):
        *expected, _ = separation.bss_eval_images(
            TRUTH.data.swapaxes(1, 2), estimate.data[::-1].swapaxes(1, 2), compute_permutation=False
        )
    scores = BssEvalImages()(estimate.as_signal(), TRUTH)
    assert scores["estimate"].tolist() == [1, 0]
    np.testing.assert_allclose([scores[name] for name in NAMES], expected, atol=0.01)


def test_a_wrong_level_is_spatial_distortion_even_of_a_source_on_one_side():
    panned = TRUTH.data[:, :1] * np.array([[[1], [0]], [[0.5], [1]]])
    scores = BssEvalImages()(Images(0.9 * panned, 8000).as_signal(), Images(panned, 8000))
    np.testing.assert_allclose([scores["sdr"], scores["isr"]], 20, atol=0.01)
    assert min(*scores["sir"], *scores["sar"]) > 80


def test_an_estimate_at_one_microphone_is_refused_with_the_fix():
    with pytest.raises(FlowError, match="at 1 microphone but the reference is at 2: separate with"):
        BssEvalImages()(TRUTH.at(0), TRUTH)


def test_score_takes_stereo_files_as_a_source_each(cli):
    estimate = spoiled(TRUTH.data)
    for name, data in zip("abxy", [*TRUTH.data, *estimate.data], strict=True):
        sf.write(f"{name}.wav", data.T, 8000, "DOUBLE")
    sf.write("mono.wav", estimate.at(0).data.T, 8000, "DOUBLE")

    def scored(*more):
        return json.loads(cli("score", "--reference", "a.wav", "b.wav", "--json", *more).out)

    stereo = ("--estimate", "x.wav", "y.wav")
    expected = BssEvalImages()(estimate.as_signal(), TRUTH)
    assert scored(*stereo)["isr"] == pytest.approx(expected["isr"])
    assert "a.wav     y.wav" in cli("score", "--reference", "a.wav", "b.wav", *stereo).out
    at_first = BssEval(also=["stoi"])(estimate.at(0), TRUTH)
    assert scored("--estimate", "mono.wav", "--also", "stoi")["stoi"] == list(at_first["stoi"])
    assert len(scored(*stereo, "--no-images")["sdr"]) == 4


def test_one_window_gives_the_figures_of_the_whole():
    estimate = spoiled(TRUTH.data).as_signal()
    whole, windowed = (BssEvalImages(taps=32, window=w)(estimate, TRUTH) for w in (None, 60))
    for name in (*NAMES, "sdr_gain", "sir_gain"):
        np.testing.assert_allclose(windowed[name], whole[name], atol=0.01)


def test_windows_give_the_median_of_those_in_which_every_reference_sounds():
    truth = TRUTH.data.copy()
    truth[0, :, :4000] = 0
    estimate = Images(truth * np.repeat([0.5, 0.99, 0.9, 0.2], 4000), 8000).as_signal()
    scores = BssEvalImages(taps=8, window=0.5)(estimate, Images(truth, 8000))
    np.testing.assert_allclose(scores["sdr"], 20)
