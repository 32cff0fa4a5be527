import numpy as np
import pytest
from talkers import meeting

from flowbss import FlowError, Masks, Signal
from flowbss.blocks import Istft, Stft, WienerFilter
from flowbss.blocks.frequency.masks.wiener_filter import GaussianModel
from helpers import complex_noise, snr

STFT = Stft(size=512)


def with_true_masks(scene):
    """The mixture's spectra, and each talker's share of the power at the first microphone."""
    voices, spectra = scene["images"].data[:, 0], STFT(scene["mixture"])
    parts = np.vstack([voices, scene["mixture"].data[0] - voices.sum(axis=0)])
    power = np.abs(STFT(Signal(parts, spectra.rate)).data) ** 2
    shares = power / power.sum(axis=1, keepdims=True)
    return spectra, Masks(shares[:, :-1], spectra.rate, spectra.framing)


def test_the_images_are_the_closed_form_of_the_model():
    x, mixing = complex_noise(5, 3, 40), complex_noise(5, 2, 3, seed=1)
    shares = np.random.default_rng(0).dirichlet([0.5] * 4, (5, 40)).mT.astype(np.float32)
    model = GaussianModel(x, shares)
    model.refine()
    parts = np.einsum("fkt,fkij->fktij", model.variances, model.covariances)
    solved = np.linalg.solve(parts.sum(axis=1), x.mT[..., None])[..., 0]
    expected = np.einsum("fmi,fktij,ftj->fkmt", mixing, parts[:, :-1], solved)
    np.testing.assert_allclose(model.images(mixing), expected, atol=1e-3)


def test_it_does_better_than_the_masks_that_it_learns_from():
    scene = meeting(3, 4, 6, snr=10)
    spectra, masks = with_true_masks(scene)
    masked = spectra.framing.synthesise(masks.data * spectra.data[:, :1], spectra.length)
    filtered, truth = Istft()(WienerFilter()(spectra, masks)).data, scene["images"].data[:, 0]
    assert np.all(snr(filtered, truth) > snr(masked, truth) + 0.3)


def test_a_source_is_silent_where_its_masks_are_and_is_given_at_every_microphone():
    spectra, masks = with_true_masks(scene := meeting(3, 4, 6, snr=10))
    found = WienerFilter(reference="all")(spectra, masks)
    assert snr(Istft()(found).data.reshape(3, 4, -1), scene["images"].data).min() > 10
    cut = masks.data * (spectra.times < 3)
    found = WienerFilter()(spectra, Masks(cut, masks.rate, masks.framing))
    assert not found.data[..., spectra.times >= 3].any()


def test_masks_of_another_stft_are_refused():
    _, masks = with_true_masks(scene := meeting(3, 4, 3, snr=15))
    with pytest.raises(FlowError, match="make both with one `stft`"):
        WienerFilter()(Stft(size=256)(scene["mixture"]), masks)
