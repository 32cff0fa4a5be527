"""The blocks on the shared spatial update, and those that finish their work."""

import numpy as np
import pytest

from flowbss import FlowError, FlowWarning, Separator, Signal, SourceModel
from flowbss.blocks import (
    AddNoise,
    AlignByOracle,
    AlignPermutations,
    Auxiva,
    Clustering,
    DemoSpeech,
    Fastmnmf,
    HideNoise,
    Ilrma,
    Istft,
    LoudestFirst,
    MatrixMixer,
    PerBinIca,
    ProjectBack,
    Refine,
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


def separated(mixture, stft=STFT):
    return AlignPermutations()(PerBinIca(iterations=20, tolerance=0)(Whiten()(stft(mixture))))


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
    start = separated(room_scene()["mixture"])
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


def test_projection_back_gives_the_images_at_any_microphone():
    mixed = MatrixMixer(matrix=[[1, 0.5], [-0.7, 2], [0.2, 0.2]]).all_outputs(
        DemoSpeech(duration=1)()
    )
    unmixing = np.diag([5, -0.1]) @ np.linalg.inv(mixed["mixing"].weights[:2]) @ np.eye(2, 3)
    for sources in (mixed["mixture"], STFT(mixed["mixture"])):
        sources = sources.transform(unmixing)
        at_last, at_all = ProjectBack(reference=2)(sources), ProjectBack(reference="all")(sources)
        assert ProjectBack()(at_last) is at_last
        if not isinstance(sources, Signal):
            at_last, at_all = Istft()(at_last), Istft()(at_all)
        np.testing.assert_allclose(at_last.data, mixed["images"].data[:, 2], atol=1e-5)
        np.testing.assert_allclose(at_all.data, mixed["images"].data.reshape(6, -1), atol=1e-5)
        np.testing.assert_array_equal(LoudestFirst(count=1)(at_all).data, at_all.data[3:])


@pytest.mark.parametrize(
    ("block", "least"),
    [(Clustering(sources=3), 9), (Fastmnmf(sources=3, iterations=30, tolerance=0), 1)],
    ids=repr,
)
def test_three_voices_come_out_of_two_microphones_and_add_up(block, least):
    scene = room_scene(voices=3, microphones=2, duration=10)
    found = Istft()(block(Stft(size=1024)(scene["mixture"])))
    assert sdr_gain(found, scene) > least
    np.testing.assert_allclose(found.data.sum(axis=0), scene["mixture"].data[0], atol=1e-4)


def test_refining_gains_in_a_long_reverberation_and_stays_linear():
    scene = room_scene(rt60=0.4, duration=10)
    rough = Istft()(
        ProjectBack()(AlignByOracle()(separated(scene["mixture"], Stft()), scene["images"]))
    )
    refined = Refine()(rough)
    assert sdr_gain(refined, scene) > sdr_gain(rough, scene) + 3
    np.testing.assert_allclose(refined.data.sum(axis=0), rough.data.sum(axis=0), atol=1e-9)
    np.testing.assert_allclose(refined.record.apply(scene["mixture"].data), refined.data, atol=1e-8)


def test_hiding_noise_gains_and_loses_nothing():
    scene = room_scene()
    noisy = Istft()(ProjectBack()(separated(AddNoise(snr=15)(scene["mixture"]))))
    hidden = HideNoise()(noisy)
    assert sdr_gain(hidden, scene) > sdr_gain(noisy, scene) + 0.5
    np.testing.assert_allclose(hidden.data.sum(axis=0), noisy.data.sum(axis=0), atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: Auxiva(sources=3)(STFT(x)), "3 sources from 2 channels"),
        (lambda x: Auxiva()(Stft(size=65_536)(x)), "too short.*smaller `fft_size`"),
        (lambda x: ProjectBack(reference=2)(Whiten()(x)), "count from 0 to 1"),
        (lambda x: x.permute([0, 0]), "at most once"),
        (lambda x: Refine()(x), "put `project_back` before it"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(FlowError, match=message):
        call(room_scene()["mixture"])
