import re
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

from flowbss import Graph, Signal
from flowbss.blocks import DiffuseRoom
from flowbss.io.demixer_files import LinearDemixer
from helpers import conversation, read_files, room_scene, snr


def sources(folder):
    return read_files(*sorted(Path(folder).glob("source_*")))


@pytest.fixture
def party():
    sf.write("party.wav", room_scene()["mixture"].data.T, 8000, "FLOAT")
    return "party.wav"


@pytest.mark.parametrize(
    "options",
    [
        "--method fast",
        "--method fast --images",
        "--method fast --sources 1",
        "--method fastica",
        "--method feedback --set taps=16 --set iterations=4 --set network.tolerance=0",
        "--method feedforward --set taps=16 --set iterations=4 --set network.tolerance=0",
    ],
)
def test_applying_a_linear_method_gives_its_files_again(cli, party, options):
    assert (
        cli("separate", party, "-o", "a", "--save-demixer", "d.npz", *options.split()).status == 0
    )
    assert cli("apply", "d.npz", party, "-o", "b").status == 0
    assert snr(sources("b"), sources("a")).min() > 50
    assert sf.info("b/source_1.wav").channels == sf.info("a/source_1.wav").channels


@pytest.mark.parametrize("levels", [[1, 0.5], [0.5, 1]])
def test_auto_saves_its_last_linear_stage_in_the_order_of_its_files(cli, levels):
    dry = conversation([[(0, 6)], [(0, 6)]], 6) * np.c_[levels]
    mixture = DiffuseRoom(rt60=0.15)(Signal(dry, 8000))
    sf.write("party.wav", mixture.data.T, 8000, "DOUBLE")
    assert cli("separate", "party.wav", "-o", "a", "--save-demixer", "d.npz").err == ""
    cli("apply", "d.npz", "party.wav", "-o", "b")
    linear = Graph.load("auto").probe("chorus.refine", {"mixture": mixture})
    assert snr(sources("b"), linear.data[np.argsort(-linear.levels)]).min() > 80
    assert snr(sources("b"), sources("a")).min() > 20


@pytest.mark.usefixtures("short_segments")
def test_it_separates_a_long_recording_of_other_talkers_with_another_offset(cli, party):
    cli("separate", party, "-o", "a", "--save-demixer", "d.npz", "--method", "fast")
    dry = conversation([[(0, 20)]] * 4, 20)[2:]
    scene = DiffuseRoom(rt60=0.15).all_outputs(Signal(dry, 8000))
    sf.write("later.wav", scene["mixture"].data.T + 0.2, 8000, "FLOAT")
    cli("apply", "d.npz", "later.wav", "-o", "b")
    truth = scene["images"].data[:, 0]
    truth = truth - truth.mean(axis=1, keepdims=True)
    assert snr(sources("b")[:, None], truth).max(axis=0).min() > 8


def test_a_method_without_a_linear_stage_saves_the_nearest_and_says_so(cli, party):
    outcome = cli("separate", party, "-o", "a", "--save-demixer", "d.npz", "--method", "clustering")
    assert "no linear stage of `clustering`" in outcome.err
    cli("apply", "d.npz", party, "-o", "b")
    assert snr(sources("b"), sources("a")).min() > 12


# Written out from the manual, and not by `save`: it must load in every later release.
VERSION_1 = {
    "format": "flowbss demixer",
    "version": 1,
    "rate": 8000.0,
    "channels": 2,
    "microphones": 1,
    "tracks": False,
    "steps": 3,
    "step_0_kind": "matrix",
    "step_0_weights": [[0.0, 1.0], [1.0, 0.0]],
    "step_1_kind": "bins",
    "step_1_weights": np.tile(np.diag([2 + 0j, 3]), (9, 1, 1)),
    "step_1_size": 16,
    "step_1_hop": 4,
    "step_1_window": "hann",
    "step_2_kind": "filters",
    "step_2_weights": [[[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]],
    "step_2_delay": 1,
}


def test_version_1_means_what_the_manual_says():
    np.savez("d.npz", **VERSION_1)
    x = np.random.default_rng(0).normal(size=(2, 100))
    found = LinearDemixer.load(Path("d.npz")).system.apply(x)
    np.testing.assert_allclose(found[0, 1:-1], 2 * x[1, :-2] + 3 * x[0, 2:], atol=1e-9)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rate": 16_000}, "learned at 16000 Hz but the recording is at 8000 Hz"),
        ({"channels": 3, "step_0_weights": np.eye(2, 3)}, "learned on 3 channels but"),
        ({"version": 2}, "of version 2"),
        ({"format": "other"}, "not a demixer"),
        ({"steps": 4}, "not a demixer"),
        ({"channels": 3}, "do not fit together"),
        ({"microphones": 2}, "do not fit its microphones"),
        ({"step_0_weights": np.array([[{}]], object)}, "not a demixer"),
        ({"step_0_weights": np.full((2, 2), np.nan)}, "not numbers"),
        ({"step_1_hop": 0}, "frames do not fit"),
        ({"step_1_size": 2**40}, "frames do not fit"),
        ({"step_2_delay": 3}, "a bad delay"),
    ],
)
def test_a_demixer_that_does_not_fit_is_refused(cli, party, changes, message):
    np.savez("d.npz", **VERSION_1 | changes)
    outcome = cli("apply", "d.npz", party, "-o", "out")
    assert (outcome.status, message in outcome.err, Path("out").exists()) == (2, True, False)


def test_the_wrong_file_is_neither_read_as_a_demixer_nor_replaced_by_one(cli, party):
    assert "party.wav is not a demixer" in cli("apply", party, party, "-o", "out").err
    assert "is an input" in cli("separate", party, "-o", "out", "--save-demixer", party).err


def method_ending_in(blocks):
    Path("mine.yaml").write_text(
        "inputs: {mixture: Signal}\noutputs: {sources: out}\nblocks:\n"
        f"  first: {{graph: fast, in: mixture}}\n{blocks}"
    )
    return ["separate", "party.wav", "-o", "a", "--method", "mine.yaml", "--save-demixer", "d.npz"]


@pytest.mark.usefixtures("party")
@pytest.mark.parametrize(
    "blocks",
    [
        "  low: {type: filter, in: first, high: 500}\n"
        "  out: {type: sum, in: [first, low], signs: [1, -1]}",
        "  out: {type: sum, in: [first, first]}",
        "  out: {type: filter, in: first, low: 500}",
    ],
)
def test_a_stage_that_later_blocks_change_is_not_saved_for_the_whole(cli, blocks):
    assert "no linear stage of `mine`" in cli(*method_ending_in(blocks)).err
    cli("apply", "d.npz", "party.wav", "-o", "b")
    assert snr(sources("b"), sources("a")).min() > 20


@pytest.mark.usefixtures("party")
def test_a_stage_that_only_steers_masks_is_named(cli):
    command = method_ending_in(
        "  stft: {type: stft, in: mixture, ms: 64}\n"
        "  masks: {type: masks_from_sources, in: [stft, first]}\n"
        "  masked: {type: apply_masks, in: [stft, masks]}\n"
        "  out: {type: istft, in: masked}"
    )
    said = re.search(r"stage that ends at `first\.\w+`.* by (\d+)%", cli(*command).out)
    cli("apply", "d.npz", "party.wav", "-o", "b")
    share = np.sum((sources("b") - sources("a")) ** 2) / np.sum(sources("a") ** 2)
    assert int(said[1]) == pytest.approx(100 * share, abs=0.6)


@pytest.mark.usefixtures("party")
def test_a_linear_method_is_saved_and_not_a_branch_that_ran_after_it(cli):
    command = method_ending_in(
        "  out: {type: merge, in: [first]}\n"
        "  later: {graph: auxiva, in: out, iterations: 1, iva.tolerance: 0}\n"
        "  keep: {type: write_audio, in: later, path: later.wav}"
    )
    assert cli(*command).err == ""
    cli("apply", "d.npz", "party.wav", "-o", "b")
    assert snr(sources("b"), sources("a")).min() > 50
