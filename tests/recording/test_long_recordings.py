import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

from flowbss import FlowError, Graph, Signal
from flowbss.authoring.run import Run
from flowbss.blocks import DiffuseRoom, Prepare
from flowbss.recording.excerpts import excerpts_of
from flowbss.recording.layout import Layout
from flowbss.recording.methods import run_method
from flowbss.recording.passes import FirstPass, LaterPass
from flowbss.values.piecewise import Held
from helpers import close_microphones, conversation, files_in, read_files, room_scene, snr

pytestmark = pytest.mark.usefixtures("short_segments")

RATE = 8000
# A monologue, both, a silence, and the other alone. All but the second outlast a segment.
DRY = conversation([[(0, 16)], [(10, 16), (28, 38)]], 38)
FAST = ("--method", "fast", "--set", "fft_size=2048")


@cache
def images():
    return DiffuseRoom(rt60=0.15).all_outputs(Signal(DRY * [[1], [0.8]], RATE))["images"].data


def record(samples, subtype="FLOAT"):
    sf.write("long.wav", samples.T, RATE, subtype)
    return "long.wav"


def sources(folder="out"):
    return read_files(*sorted(Path(folder).glob("source_*")))


def during(samples, start, stop):
    return samples[..., start * RATE : stop * RATE]


@pytest.mark.parametrize("method", ["auto", "clustering"])
def test_each_talker_stays_on_one_output_through_a_monologue_and_a_silence(cli, method):
    mixture, truth = images().sum(axis=0), images()[:, 0]
    outcome = cli("separate", record(mixture), "-o", "out", "--method", method)
    assert (outcome.status, outcome.err) == (0, "")
    assert "2 channels, 38.0 s at 8000 Hz" in outcome.out
    found = sources()
    for talker, start, stop in [(0, 0, 5), (0, 5, 10), (0, 10, 16), (1, 10, 16), (1, 28, 38)]:
        assert snr(during(found[talker], start, stop), during(truth[talker], start, stop)) > 10
    assert np.abs(during(found, 18, 26)).max() < 1e-3
    everything = read_files(*Path("out").glob("*.wav"))
    assert snr(everything.sum(axis=0), mixture[0] - mixture[0].mean()) > 45
    assert files_in("out")[-2:] == ["source_1.wav", "source_2.wav"]


def test_segments_follow_a_talker_who_moves(cli):
    dry = Signal(conversation([[(0, 40)], [(0, 40)]], 40) * [[1], [0.8]], RATE)
    before, after = (
        DiffuseRoom(rt60=0.1, direct_db=15, angles=[-45, angle]).all_outputs(dry)["images"].data
        for angle in (20, 60)
    )
    heard = np.concatenate([during(before, 0, 20), during(after, 20, 40)], axis=2)
    cli("separate", record(heard.sum(axis=0)), "-o", "out", *FAST, "--save-demixer", "first.npz")
    cli("apply", "first.npz", "long.wav", "-o", "fixed")
    followed, fixed = (snr(sources(folder), heard[:, 0]).mean() for folder in ("out", "fixed"))
    assert followed > fixed + 1


def test_an_instantaneous_mixture_keeps_one_matrix(cli):
    mixture = np.array([[1, 0.6], [0.4, 1]]) @ DRY
    assert cli("separate", record(mixture + 0.1), "-o", "out").status == 0
    found, centred = sources(), mixture - mixture.mean(axis=1, keepdims=True)
    matrix = np.linalg.lstsq(centred.T, found.T)[0].T
    assert snr(found, matrix @ centred).min() > 100
    assert snr(found, DRY * [[1], [0.6]]).min() > 25


def test_an_excerpt_as_loud_integer_images_with_a_dead_channel_and_a_stale_file(cli):
    mixture = 20 * np.vstack([images().sum(axis=0), np.zeros(DRY.shape[1])])
    record(mixture)
    cli("separate", "long.wav", "-o", "out", "--method", "clustering", "--sources", 3,
        "--start", 11, "--duration", 2)  # fmt: skip
    outcome = cli("separate", "long.wav", "-o", "out", *FAST, "--images", "--format", "pcm16",
                  "--start", 5, "--duration", 30, "--json")  # fmt: skip
    report, found = json.loads(outcome.out), sources()
    assert report["outputs"]["sources"]["samples"] == 30 * RATE
    assert outcome.err.count("warning:") == len(report["warnings"]) == 3
    for words in ("channel 2 is dead", "turned everything down", "removed"):
        assert words in outcome.err
    assert np.abs(found).max() == pytest.approx(0.99, abs=1e-3)
    total, wanted = found[:2] + found[3:5], during(mixture[:2], 5, 35)
    assert snr(total * wanted.std() / total.std(), wanted).min() > 40


def test_the_loudest_of_the_whole_recording_comes_first_in_files_and_demixer(cli):
    dry = conversation([[(3, 6), (12, 15)], [(0, 60)]], 60) * [[2], [1]]
    mixture = np.array([[1, 1], [0.3, 2]]) @ dry
    cli("separate", record(mixture), "-o", "out", "--save-demixer", "saved.npz")
    cli("apply", "saved.npz", "long.wav", "-o", "again")
    assert snr(sources(), dry[::-1]).min() > 20
    assert snr(sources("again"), sources()).min() > 100


def test_auto_keeps_close_microphones_in_their_order_and_says_so_once(cli):
    heard = close_microphones(
        conversation([[(0, 16), (22, 26)], [(15, 22), (26, 32)]], 32), gains=[0.2, 1]
    )
    outcome = cli("separate", record(heard.sum(axis=0)), "-o", "out")
    assert outcome.out.count("close microphones") == 1
    own = heard[[0, 1], [0, 1]]
    assert np.all(snr(sources(), own) > snr(heard.sum(axis=0), own) + 10)


def failing_in_a_segment(monkeypatch, error):
    calls = iter(range(100))

    def call(self, name, block, inputs):
        if isinstance(block, Prepare) and next(calls) == 1:
            raise error
        return original(self, name, block, inputs)

    original = LaterPass.call
    monkeypatch.setattr(LaterPass, "call", call)


def test_a_refused_segment_gets_the_first_demixer(cli, monkeypatch):
    failing_in_a_segment(monkeypatch, FlowError("too awkward"))
    outcome = cli("separate", record(images().sum(axis=0)), "-o", "out", *FAST)
    assert outcome.status == 0
    assert "used the first demixer as it is" in outcome.err
    assert snr(sources(), images()[:, 0]).min() > 12


def test_ctrl_c_leaves_nothing(cli, monkeypatch):
    failing_in_a_segment(monkeypatch, KeyboardInterrupt())
    file = record(images().sum(axis=0))
    assert cli("separate", file, "-o", "out", *FAST, "--save-demixer", "saved.npz").status
    assert [path.name for path in Path().iterdir()] == [file]


def test_a_late_nan_is_named_before_the_work_starts(cli):
    mixture = images().sum(axis=0)
    mixture[1, 30 * RATE] = np.nan
    outcome = cli("separate", record(mixture), "-o", "out")
    assert outcome.status == 2
    assert "long.wav: channel 1 is nan at sample 240000 (30.000 s)" in outcome.err


def test_a_later_pass_starts_from_what_the_first_learned():
    graph, mixture = Graph.load("fast"), room_scene()["mixture"]
    with Run() as run:
        first = FirstPass(graph, mixture, run)
        unlearned = run_method(graph.set("iterations", 0), mixture, LaterPass(first))
    assert snr(unlearned["sources"].data, first.sources.data).min() > 60


def test_the_excerpts_find_a_guest_who_says_little():
    dry = conversation([[(0, 50), (53, 90)], [(51, 52.5)]], 120)
    heard = DiffuseRoom(rt60=0.15).all_outputs(Signal(dry, RATE))["images"].data
    marked = heard.sum(axis=0) * [[1], [1e-3]]
    excerpts = excerpts_of(Held(Signal(marked, RATE)), Layout.suiting(RATE, 2))[0].data[0]
    pieces = excerpts.reshape(4, -1)[:, 2000:-2000]
    assert pieces.std(axis=1).min() > 0.01  # no silence
    assert snr(pieces, marked[0, 51 * RATE :][2000:10_000]).max() > 100


@pytest.mark.parametrize("length", [64_000, 64_001, 116_001, 400_123])
def test_joins_lose_nothing_and_make_no_click(length):
    layout, samples = Layout.suiting(RATE, 1), np.random.default_rng(0).normal(size=(2, length))
    signal, levels = Held(Signal(samples, RATE)), iter(range(100))

    def damaged(segment):
        result = np.full_like(segment, next(levels))
        result[:, :3000] = result[:, -3000:] = 1000
        return result

    with Run().step("join") as context:
        same = np.hstack(list(layout.mapped(np.copy, signal, context)))
        steps = np.hstack(list(layout.mapped(damaged, signal, context)))[0, 3000:-3000]
    np.testing.assert_array_equal(same, samples)
    assert np.abs(np.diff(steps)).max() < 1e-3


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_channels_that_add_nothing_are_known_in_a_long_recording_too(cli, subtype):
    left, right = images().sum(axis=0)
    outcome = cli("separate", record(np.array([left, 0.7 * left]), subtype), "-o", "out", *FAST)
    assert (outcome.status, "mono in effect" in outcome.err) == (2, True)
    four = np.array([left, right, 0.3 * left + 0.6 * right, 0 * left + 0.1])
    outcome = cli("separate", record(four, subtype), "-o", "out", *FAST)
    assert outcome.err.count("warning") == 1
    assert "channel 2 is a mix of the others; channel 3 is dead" in outcome.err


def test_a_method_may_write_files_but_not_change_the_timing(cli):
    head = "inputs: {mixture: Signal}\noutputs: {sources: last}\nblocks:\n"
    Path("slower.yaml").write_text(head + "  last: {type: resample, in: mixture, rate: 4000}")
    Path("writes.yaml").write_text(
        head + "  last: {graph: fast, in: mixture}\n  x: {type: write_audio, in: last, path: x.wav}"
    )
    file = record(images().sum(axis=0))
    assert "changes the length" in cli("separate", file, "-o", "a", "--method", "slower.yaml").err
    assert cli("separate", file, "-o", "out", "--method", "writes.yaml").err == ""
    assert sf.info("out/x.wav").frames == 4 * 12_000
