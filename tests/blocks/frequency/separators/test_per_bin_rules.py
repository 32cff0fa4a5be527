from functools import partial

import numpy as np
import pytest

from flowbss import FlowError
from flowbss.blocks import (
    AlignPermutations,
    ComplexFastica,
    Davies,
    DemoSpeech,
    Fastica,
    FirMixer,
    NaturalGradient,
    PerBinIca,
    PlotBinSteps,
    ProjectBack,
    Stft,
)
from flowbss.blocks.sinks.plot_bin_steps import draw_bin_steps
from flowbss.errors import FlowWarning
from flowbss.numerics.threads import using_threads
from helpers import room_scene, sdr_gain

RULES = {
    "fixed": NaturalGradient,
    "influence": partial(NaturalGradient, step=0.0015, influence=0.5),
    "frame": partial(NaturalGradient, step=0.015, step_control="frame"),
    "levels": partial(NaturalGradient, step=0.01, step_control="levels"),
    "fastica": ComplexFastica,
    "davies": Davies,
}
every_rule = pytest.mark.parametrize("rule", RULES.values(), ids=RULES)


def spectra_of(scene, size=1024):
    return Stft(size=size, precision="single")(scene["mixture"])


@every_rule
@pytest.mark.parametrize(("voices", "microphones"), [(3, None), (2, 3)])
def test_every_rule_separates(rule, voices, microphones):
    scene = room_scene(voices, microphones)
    ica = rule(sources=voices, iterations=30, tolerance=0)
    sources = ica(spectra_of(scene))
    assert sources.channels == voices
    assert sdr_gain(AlignPermutations()(sources), scene) > 10


@every_rule
def test_neither_the_level_nor_the_threads_matter(rule):
    spectra, ica = spectra_of(room_scene(), 256), rule(iterations=2, tolerance=0)
    with using_threads(1):
        expected = ica(spectra).data
    np.testing.assert_array_equal(ica(spectra).data, expected)
    for gain in (2.0**-70, 2.0**70):
        np.testing.assert_allclose(ica(spectra.with_data(spectra.data * gain)).data, expected)


@every_rule
@pytest.mark.parametrize("where", [np.s_[:], np.s_[:, 1], np.s_[5:9], np.s_[..., 20:]])
def test_silence_anywhere_leaves_the_input_recoverable(rule, where):
    spectra = spectra_of(room_scene(duration=2), 64)
    data = spectra.data.copy()
    data[where] = 0
    sources = ProjectBack()(rule(iterations=5, tolerance=0)(spectra.with_data(data)))
    np.testing.assert_allclose(sources.data.sum(axis=1), data[:, 0], atol=1e-4)


def test_the_jump_leaves_the_bins_in_their_likeliest_order():
    scene = room_scene()
    jumped, left = (Davies(jump=j)(spectra_of(scene)) for j in (True, False))
    assert sdr_gain(jumped, scene) > sdr_gain(left, scene) + 3
    again = AlignPermutations(criterion="likelihood_ratio")(jumped)
    assert np.all(again.data == jumped.data, axis=(1, 2)).mean() > 0.99


@pytest.mark.parametrize("rule", [NaturalGradient, ComplexFastica])
def test_starting_from_the_previous_bin_keeps_an_order_that_the_input_loses(rule):
    # Each microphone hears one voice better at low frequencies, and the other at high ones.
    filters = [["1 + 0.6z^-1", "1 - 0.6z^-1"], ["1 - 0.6z^-1", "-1 - 0.6z^-1"]]
    voices = DemoSpeech(rate=2000)()
    scene = FirMixer(filters=filters).all_outputs(voices)
    apart, in_turn = (
        sdr_gain(
            rule(start=start, iterations=10, tolerance=0)(spectra_of(scene, 64)),
            scene,
        )
        for start in ("input", "previous_bin")
    )
    assert in_turn > max(15, apart + 5)


def test_bins_that_do_not_converge_in_turn_are_counted():
    ica = ComplexFastica(start="previous_bin", iterations=2, tolerance=1e-9)
    with pytest.warns(FlowWarning, match=r"\d+ of 17 bins had not converged after 2 iterations"):
        history = ica.all_outputs(spectra_of(room_scene(), 32))["history"]
    assert not history.converged
    assert len(history.values) == 2


@pytest.mark.parametrize(
    ("rule", "block", "parameters"),
    [
        ("natural_gradient", NaturalGradient, {}),
        ("natural_gradient", NaturalGradient, {"step": 0.01, "step_control": "frame"}),
        ("natural_gradient", NaturalGradient, {"influence": 0.2, "sources": 1}),
        ("fastica", ComplexFastica, {"start": "previous_bin"}),
        ("davies", Davies, {"jump": False}),
    ],
)
def test_per_bin_ica_with_a_rule_is_that_rules_block(rule, block, parameters):
    spectra, brief = spectra_of(room_scene(), 64), {"iterations": 2, "tolerance": 0}
    switched = PerBinIca(rule=rule, **parameters, **brief)(spectra)
    np.testing.assert_array_equal(switched.data, block(**parameters, **brief)(spectra).data)


def test_fastica_on_a_spectrogram_is_complex_fastica():
    spectra = spectra_of(room_scene(), 64)
    given = {"nonlinearity": "gauss", "approach": "deflation", "iterations": 3, "tolerance": 0}
    np.testing.assert_array_equal(
        Fastica(**given)(spectra).data, ComplexFastica(**given)(spectra).data
    )


@pytest.mark.parametrize(
    ("parameters", "refused"),
    [
        ({"step": 0.1}, "step"),
        ({"rule": "fastica", "step_control": "levels"}, "step_control"),
        ({"rule": "davies", "influence": 0.5}, "influence"),
        ({"rule": "davies", "start": "previous_bin"}, "start"),
        ({"rule": "natural_gradient", "update": "iss"}, "update"),
        ({"rule": "fastica", "jump": False}, "jump"),
        ({"rule": "natural_gradient", "start": "previous_bin", "influence": 0.5}, "influence"),
    ],
)
def test_a_parameter_that_would_be_ignored_is_refused(parameters, refused):
    with pytest.raises(FlowError, match=f"has no use for `{refused}`"):
        PerBinIca(**parameters)


def test_the_picture_gives_the_loudest_bin_the_shortest_step(tmp_path):
    spectra = spectra_of(room_scene())
    above, below = draw_bin_steps(spectra).axes
    magnitudes, steps = above.lines[0].get_ydata(), below.lines[0].get_ydata()
    assert steps[[magnitudes.argmax(), magnitudes.argmin()]] == pytest.approx([0.1, 1])
    PlotBinSteps(path="steps.svg")(spectra)
    assert "<svg" in (tmp_path / "steps.svg").read_text()
