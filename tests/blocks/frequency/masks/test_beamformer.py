import numpy as np
import pytest
from scipy.linalg import eigh

from flowbss import FlowError, Masks, Signal, Spectrogram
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
from flowbss.numerics.stft import Framing
from helpers import complex_noise, room_scene, sdr_gain, snr

CRITERIA = ("mvdr", "max_snr", "wiener")
FRAMING, BINS, FRAMES = Framing(4, 4, "rectangular"), 3, 200


def beams(x, masks, **settings):
    """The outputs, and the weights (bins, outputs, microphones) that gave them."""
    spectrogram = Spectrogram(x, 8000, FRAMING, 4 * FRAMES)
    block = Beamformer(loading=1e-14, **settings)
    outputs = block(spectrogram, Masks(masks, 8000, FRAMING))
    return outputs.data, outputs.record.response(4)


def one_source_then_noise():
    """A source of steering vectors `a` fills half the frames, and coloured noise the others."""
    a, mask = complex_noise(BINS, 4, 1), np.tile(np.arange(FRAMES) < 100, (BINS, 1, 1))
    source = complex_noise(BINS, 1, FRAMES, seed=1) * mask
    noise = complex_noise(BINS, 4, 4, seed=2) @ complex_noise(BINS, 4, FRAMES, seed=3) * ~mask
    return a, source, noise, mask


@pytest.mark.parametrize("criterion", ["mvdr", "max_snr"])
def test_for_one_steering_vector_it_is_capons_beamformer(criterion):
    a, source, noise, mask = one_source_then_noise()
    outputs, weights = beams(a * source + noise, mask, criterion=criterion, reference=2)
    for f in range(BINS):
        solved = np.linalg.solve(noise[f] @ noise[f].conj().T, a[f] / a[f, 2])
        capon = solved / ((a[f] / a[f, 2]).conj().T @ solved)
        np.testing.assert_allclose(weights[f], capon.conj().T, rtol=1e-7)
    np.testing.assert_allclose(outputs[..., :100], (a * source)[:, [2], :100], rtol=1e-7)


def test_wiener_is_the_least_squares_fit_to_the_masked_microphone():
    x, masks = complex_noise(BINS, 3, FRAMES), np.random.default_rng(0).random((BINS, 2, FRAMES))
    _, weights = beams(x, masks, criterion="wiener", reference=1)
    for f in range(BINS):
        fit, *_ = np.linalg.lstsq(x[f].T, (masks[f] * x[f, 1]).T)
        np.testing.assert_allclose(weights[f], fit.T, atol=1e-6)


def test_with_soft_masks_mvdr_is_soudens_and_max_snr_reaches_the_largest_eigenvalue():
    x, mask = complex_noise(BINS, 3, FRAMES), np.random.default_rng(0).random((BINS, 1, FRAMES))
    (_, mvdr), (_, max_snr) = (beams(x, mask, criterion=name) for name in ("mvdr", "max_snr"))
    for f in range(BINS):
        source, noise = ((share * x[f]) @ x[f].conj().T for share in (mask[f], 1 - mask[f]))
        ratio = np.linalg.inv(noise) @ source
        np.testing.assert_allclose(mvdr[f, 0], (ratio[:, 0] / np.trace(ratio)).conj(), atol=1e-6)
        w = max_snr[f, 0]
        reached = (w @ source @ w.conj()) / (w @ noise @ w.conj())
        assert reached == pytest.approx(eigh(source, noise, eigvals_only=True)[-1])


@pytest.mark.parametrize("criterion", CRITERIA)
def test_it_separates_a_room_and_its_record_gives_the_same_again(criterion):
    scene = room_scene(microphones=4)
    spectrogram = Stft(size=2048)(scene["mixture"])
    sources = Istft()(Beamformer(criterion=criterion)(spectrogram, scene["images"].at(0)))
    assert sdr_gain(sources, scene) > 15
    truth = scene["images"].at(0)
    lost = truth.levels - sources.levels  # Souden's trace counts the source's echoes too
    assert np.abs(lost).max() < (3.5 if criterion == "mvdr" else 1)
    assert snr(sources.data * 10 ** (lost[:, None] / 20), truth.data).min() > 12
    np.testing.assert_allclose(sources.record.apply(scene["mixture"].data), sources.data, atol=1e-9)


def test_whitened_channels_give_the_same_images():
    scene = room_scene(microphones=4)
    plain = Stft(size=1024)(scene["mixture"])
    white = Whiten()(Stft(size=1024)(Prepare()(scene["mixture"])))
    masks, block = IdealMasks()(plain, scene["images"]), Beamformer(reference="all")
    first, second = (Istft()(block(spectrogram, masks)) for spectrogram in (plain, white))
    assert (first.sources, first.channels_per_source) == (2, 4)
    assert snr(second.data, first.data).min() > 30


@pytest.mark.parametrize("criterion", CRITERIA)
def test_dead_and_doubled_microphones_and_a_silent_source_do_no_harm(criterion):
    scene = room_scene()
    x, truth = scene["mixture"].data, scene["images"].at(0).data
    stft, block = Stft(size=1024, precision="single"), Beamformer(criterion=criterion)
    guide = Signal(np.vstack([truth, 0 * x[0]]), 8000)
    clean = Istft()(block(stft(scene["mixture"]), guide)).data
    awkward = Istft()(block(stft(Signal(np.vstack([x, x[0], 0 * x[0]]), 8000)), guide)).data
    assert snr(awkward[:2], clean[:2]).min() > 30
    assert not awkward[2].any()


def test_masks_on_other_frames_are_refused():
    scene = room_scene()
    masks = IdealMasks()(Stft(size=512)(scene["mixture"]), scene["images"])
    with pytest.raises(FlowError, match="make both with one `stft`"):
        Beamformer()(Stft(size=1024)(scene["mixture"]), masks)


@pytest.mark.parametrize("block", [Beamformer(), ApplyMasks()])
@pytest.mark.parametrize(("offset", "hiss"), [(0, 0), (0.01, 1e-6)])
def test_without_prepare_the_sources_are_still_at_the_first_live_microphone(block, offset, hiss):
    scene = room_scene()
    live, voices = scene["mixture"], scene["images"].at(0)
    dead = offset + hiss * np.random.default_rng(0).normal(size=live.length)
    with_dead, without = (
        Istft()(block(spectra, MasksFromSources()(spectra, voices))).data
        for spectra in map(Stft(size=1024), [Signal(np.vstack([dead, live.data]), live.rate), live])
    )
    assert snr(with_dead, without).min() > 15


def test_sources_in_the_place_of_the_mixture_are_refused():
    mixture = room_scene()["mixture"]
    with pytest.raises(FlowError, match="swap its inputs"):
        Beamformer()(Stft()(mixture.relabelled(projected=True)), mixture)
