"""The blocks on the shared spatial update."""

import numpy as np
import pytest

from flowbss import FlowError, FlowWarning, Separator, SourceModel
from flowbss.blocks import (
    AddNoise,
    AlignPermutations,
    Auxiva,
    BssEval,
    Fastmnmf,
    Ilrma,
    Istft,
    PerBinIca,
    ProjectBack,
    Stft,
    Whiten,
)
from helpers import room_scene, sdr_gain

STFT = Stft(size=2048, precision="single")


class Cauchy(SourceModel):
    def weights(self, power):
        return 1 / (0.1 + power.mean(axis=0))


class CauchyIva(Separator):
    def source_model(self, spectrogram, context):
        return Cauchy()


@pytest.mark.parametrize(
    "block",
    [
        Auxiva(),
        Auxiva(update="iss"),
        Auxiva(model="gauss"),
        PerBinIca(),
        PerBinIca(update="iss"),
        Ilrma(iterations=50, tolerance=0),
        Fastmnmf(iterations=50, tolerance=0),
        Ilrma(iterations=50, tolerance=0, heuristics=False),
        CauchyIva(),
    ],
    ids=repr,
)
def test_each_separates_two_voices_in_a_room(block):
    scene = room_scene()
    assert sdr_gain(AlignPermutations()(block(STFT(scene["mixture"]))), scene) > 12


def test_alignment_is_what_makes_per_bin_ica_work_on_four_voices():
    scene = room_scene(voices=4, duration=10)
    unaligned = PerBinIca(iterations=25, tolerance=0)(Whiten()(STFT(scene["mixture"])))
    assert sdr_gain(unaligned, scene) < 8 < 14 < sdr_gain(AlignPermutations()(unaligned), scene)


@pytest.mark.parametrize(
    "slip",
    [lambda power: -power, lambda power: power[0, 0], lambda power: power + np.inf, lambda _: None],
)
def test_a_source_model_with_a_slip_is_refused(slip, monkeypatch):
    monkeypatch.setattr(Cauchy, "weights", staticmethod(slip))
    with pytest.raises(FlowError, match="must give finite weights of 0 or more, shaped"):
        CauchyIva()(STFT(room_scene()["mixture"]))


@pytest.mark.parametrize(
    "votes", [1, np.ones(1024), np.ones(1026), np.zeros(1025), -np.ones(1025), [np.nan] * 1025]
)
def test_votes_that_do_not_fit_the_bins_are_refused(votes, monkeypatch):
    monkeypatch.setattr(Cauchy, "votes", votes)
    with pytest.raises(FlowError, match=r"`votes` must be .* shaped \(1025,\)"):
        CauchyIva()(STFT(room_scene()["mixture"]))


def test_a_separator_that_returns_no_model_is_refused(monkeypatch):
    monkeypatch.setattr(CauchyIva, "source_model", lambda *_: None)
    with pytest.raises(FlowError, match="must return a SourceModel, not None"):
        CauchyIva()(STFT(room_scene()["mixture"]))


@pytest.mark.parametrize("votes", [None, np.ones(1025)], ids=["no votes", "votes"])
@pytest.mark.parametrize("factor", [1e-4, 1e4])
def test_a_factor_in_the_weights_changes_nothing(factor, votes, monkeypatch):
    scene, gains = room_scene(), []
    monkeypatch.setattr(Cauchy, "votes", votes)
    for each in (1, factor):
        monkeypatch.setattr(
            Cauchy, "weights", lambda _, power, each=each: each / (power.mean(axis=0) + 1e-9)
        )
        gains.append(sdr_gain(CauchyIva(tolerance=0)(STFT(scene["mixture"])), scene))
    assert gains[0] > 12
    assert gains[1] == pytest.approx(gains[0], abs=0.05)


def test_chaining_two_separators_is_a_warm_start():
    start = PerBinIca(iterations=20, tolerance=0)(Whiten()(STFT(room_scene()["mixture"])))
    cold = PerBinIca().all_outputs(STFT(room_scene()["mixture"]))["history"]
    warm = PerBinIca().all_outputs(start)["history"]
    assert warm.converged
    assert len(warm.values) < len(cold.values) / 3


def test_a_run_that_did_not_converge_says_so():
    with pytest.warns(FlowWarning, match="had not converged after 2 iterations"):
        assert (
            not Auxiva(iterations=2).all_outputs(STFT(room_scene()["mixture"]))["history"].converged
        )


@pytest.mark.parametrize("block", [Auxiva(model="gauss"), Ilrma(), Fastmnmf(bases=2)], ids=repr)
def test_hundreds_of_iterations_over_digital_silence_stay_finite(block):
    mixture = room_scene()["mixture"]
    gapped = mixture.with_data(np.pad(mixture.data[:, :8000], ((0, 0), (16_000, 0))))
    many = block.model_copy(update={"iterations": 400, "tolerance": 0})
    total = Istft()(ProjectBack()(many(Stft(size=64)(gapped)))).data.sum(axis=0)
    np.testing.assert_allclose(total, gapped.data[0], atol=1e-4)


def test_two_sources_are_extracted_from_six_microphones():
    scene = room_scene(microphones=6)
    noisy = AddNoise(snr=30)(scene["mixture"])
    found = PerBinIca(sources=2, iterations=30, tolerance=0)(Whiten()(STFT(noisy)))
    assert found.channels == 2
    assert sdr_gain(AlignPermutations()(found), scene) > 12


def test_fastmnmf_gives_four_voices_from_three_microphones_that_add_up():
    scene = room_scene(voices=4, microphones=3, duration=10)
    found = Istft()(Fastmnmf(sources=4, tolerance=0)(Stft(size=1024)(scene["mixture"])))
    gains = BssEval()(found, scene["images"])["sdr_gain"]
    assert gains.mean() > 6
    assert gains.min() > 3  # so the fourth is a voice too
    np.testing.assert_allclose(found.data.sum(axis=0), scene["mixture"].data[0], atol=1e-4)


@pytest.mark.parametrize("block", [Auxiva, Ilrma, Fastmnmf])
def test_without_heuristics_every_bin_counts_alike(block):
    spectra = Stft(size=256)(room_scene()["mixture"])
    gains = np.where(np.arange(129) < 60, 1, 2.0**-20)[:, None, None]

    def change(heuristics):
        separate = block(heuristics=heuristics, iterations=5, tolerance=0)
        full, faint = (separate(spectra.with_data(spectra.data * g)).data[:60] for g in (1, gains))
        return np.std(full - faint) / np.std(full)

    assert change(False) < 1e-4
    assert change(True) > 1e-2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: Auxiva(sources=3)(STFT(x)), "3 sources from 2 channels"),
        (lambda x: Auxiva()(Stft(size=65_536)(x)), "too short.*smaller `fft_size`"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(FlowError, match=message):
        call(room_scene()["mixture"])
