import base64
import html
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from matplotlib.image import imread

from flowbss import Graph, Scores, Signal
from flowbss.views.report import media
from flowbss.views.report.resolved import resolved_yaml
from flowbss.views.report.sounds import Sound
from helpers import room_scene

MARKUP = "<img src=x onerror=alert(1)>&amp;"
GRAPH = f"""\
description: "{MARKUP}"
params: {{lag: 0}}
blocks:
  voices: {{type: demo_speech, rate: 8000, duration: 2}}
  mix:    {{type: matrix_mixer, in: voices}}
  noisy:  {{type: add_noise, in: mix, snr: 30}}
  found:  {{graph: fastica, in: noisy}}
  score:  {{type: bss_eval, in: {{estimate: found, reference: mix.images}}, taps: 8}}
outputs: {{sources: found, scores: score}}
"""


@pytest.fixture(autouse=True)
def _graph(_in_a_temporary_folder):
    Path("g.yaml").write_text(GRAPH)


def sounds_in(page):
    encoded = re.findall(r"data:audio/wav;base64,([\w+/=]+)", page)
    return [sf.read(io.BytesIO(base64.b64decode(each))) for each in encoded]


def text_of(path):
    return Path(path).read_text(encoding="utf-8")


def assert_same_sound(played, samples):
    assert np.corrcoef(played.ravel(), samples.ravel())[0, 1] > 0.9999


def test_a_runs_page_shows_and_plays_the_result(cli, visit):
    done = json.loads(cli("run", "g.yaml", "-o", "out", "--report", "--json").out)
    assert done["files"] == [str(Path("out/report.html"))]
    page = visit("out/report.html")
    assert page.inner_text(".lead") == MARKUP
    assert page.locator(".track b").all_inner_texts() == ["Microphone 0", "Source 1", "Source 2"]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    assert f"{done['outputs']['scores']['mean']['sdr']:.2f}" in page.inner_text("tfoot")
    assert "converged at iteration" in page.inner_text(".curves")
    assert page.locator(".flowbss-graph .time").count() == len(done["block_seconds"]) + 1

    page.wait_for_function("() => [...document.querySelectorAll('audio')].every(a => a.duration)")
    page.evaluate("for (const audio of document.querySelectorAll('audio')) audio.playbackRate = 0")
    page.locator(".spectrogram").first.click()  # in its middle
    page.get_by_label("Play Source 2").click()
    states = "[...document.querySelectorAll('audio')].map(a => [a.paused, a.currentTime])"
    paused, times = zip(*page.evaluate(states), strict=True)
    assert paused == (True, True, False)
    assert times == pytest.approx((1, 0, 1), abs=0.05)

    for scheme, paper in (("light", 1), ("dark", 0.09)):
        page.emulate_media(color_scheme=scheme)
        assert np.median(imread(io.BytesIO(page.screenshot()))) == pytest.approx(paper, abs=0.05)
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_sweeps_table_sorts_by_number_and_shows_failures(cli, visit):
    axes = {"noisy.snr": [10, -5, 9], "case": {MARKUP: {}, "cut": {"found.sources": 3}}}
    Path("g.yaml").write_text(f"{GRAPH}sweep: {json.dumps({'axes': axes})}")
    assert cli("sweep", "g.yaml", "--figures", "sdr", "--report").status == 1
    page = visit("report.html")

    def column(number):
        return page.locator(f"#table td:nth-child({number})").all_inner_texts()

    assert column(2)[0] == MARKUP
    page.locator("#table").get_by_role("button", name="noisy.snr").click()
    assert column(1) == ["-5", "-5", "9", "9", "10", "10"]
    page.locator("#table").get_by_role("button", name="sdr").click(click_count=2)
    assert column(1)[:3] == ["10", "9", "-5"]
    assert column(4)[3:] == ["-"] * 3
    assert page.locator("#runs td.notes").first.inner_text().startswith("Failed: `found.ica`")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True]


def test_a_sweep_of_methods_shows_each_and_cuts_off_no_column(cli, visit):
    Path("scene").mkdir()
    sf.write("scene/mix.wav", room_scene()["mixture"].data.T[:8000], 8000)
    sf.write("scene/refs.wav", room_scene()["images"].at(0).data.T[:8000], 8000)
    scene = Path("scene").rename("a_recording_whose_name_is_as_long_as_those_of_a_public_corpus")
    options = ("--seeds", 2, "--set", "iterations=1", "--baseline", "method=sobi", "--report")
    assert cli("sweep", "fastica,sobi", scene, "-o", "out", *options).status == 0
    page = visit("out/report.html")
    page.set_viewport_size({"width": 1200, "height": 800})
    assert page.locator("#table th").last.inner_text() == "si_sdr_gain vs sobi"
    assert page.locator("#runs th").last.inner_text() == "notes"
    for box in page.locator(".scroll").all():
        assert box.evaluate("box => box.scrollWidth <= box.clientWidth")
    assert re.findall(r"The graph <b>(\w+)", text_of("out/report.html")) == ["fastica", "sobi"]


def test_the_resolved_graph_repeats_the_run(cli):
    changes = ("--set", "found.ica.nonlinearity=cube", "--swap", "found.ready=center", "--seed", 3)
    first = cli("run", "g.yaml", *changes, "--report", "--json")
    page = text_of("report.html")
    assert "flowbss run g.yaml --set found.ica.nonlinearity=cube" in page
    resolved = html.unescape(re.search(r'<pre id="resolved">(.*?)</pre>', page, re.DOTALL)[1])
    assert "$" not in resolved
    assert "graph: fastica" not in resolved
    Path("again.yaml").write_text(resolved)
    again = cli("run", "again.yaml", "--seed", 3, "--json")
    assert json.loads(again.out)["outputs"] == json.loads(first.out)["outputs"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["auto", "foetal_ecg", "kim_park_figure_5", "thesis_networks"])
def test_a_resolved_graph_has_the_same_blocks(name):
    def steps(graph):
        return [(task.name, dict(task.block), task.feeds) for task in graph.validate().tasks]

    graph = Graph.load(name)
    assert steps(Graph.from_yaml(resolved_yaml(graph))) == steps(graph)


def test_the_players_hold_the_middle_of_the_recording_and_of_the_files_written(cli):
    mixture = np.array([[1, 0.5], [0.3, 1]]) @ np.random.default_rng(0).laplace(size=(2, 240_000))
    sf.write(f"{MARKUP}.wav", mixture.T * 1e3, 8000, "FLOAT")
    assert (
        cli("separate", f"{MARKUP}.wav", "-o", ".", "--method", "fastica", "--report").status == 0
    )
    page = text_of("report.html")
    assert MARKUP not in page
    expected = [mixture[0], sf.read("source_1.wav")[0], sf.read("source_2.wav")[0]]
    for (played, rate), samples in zip(sounds_in(page), expected, strict=True):
        assert rate == 8000
        assert_same_sound(played, samples[40_000:200_000])


def test_a_recording_that_was_cut_off_is_reported_as_far_as_it_goes(cli):
    sf.write("whole.mp3", room_scene()["mixture"].data.T, 8000)
    Path("cut.mp3").write_bytes(Path("whole.mp3").read_bytes()[:6000])
    assert cli("separate", "cut.mp3", "-o", ".", "--method", "fastica", "--report").status == 0
    lengths = {len(played) for played, _ in sounds_in(text_of("report.html"))}
    assert lengths == {sf.info("source_1.wav").frames}


def test_a_graph_without_outputs_shows_what_it_saved(cli):
    Path("g.yaml").write_text("""\
blocks:
  voices: {type: demo_speech, rate: 8000, duration: 1}
  save:   {type: write_audio, in: voices, path: v.wav}
  plot:   {type: plot_waveforms, in: voices, path: v.svg}
""")
    assert cli("run", "g.yaml", "--report").status == 0
    page = text_of("report.html")
    assert_same_sound(np.array([played for played, _ in sounds_in(page)]), sf.read("v.wav")[0].T)
    assert base64.b64encode(Path("v.svg").read_bytes()).decode() in page


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_it_replaces_only_its_own_report(cli, command):
    assert [cli(command, "g.yaml", "--report").status for _ in range(2)] == [0, 0]
    Path("report.html").write_text("mine")
    status, out, err = cli(command, "g.yaml", "--report")
    assert (status, out, text_of("report.html")) == (2, "", "mine")
    assert "flowbss did not write it" in err


def test_a_failed_run_leaves_no_report(cli):
    assert cli("run", "g.yaml", "--set", "found.sources=3", "-o", "out", "--report").status == 2
    assert not Path("out").exists()


def test_a_spectrogram_has_a_tone_at_its_height():
    tone = np.sin(2 * np.pi * 2000 / 48_000 * np.arange(48_000))
    [uri] = media.spectrograms(tone[None], 48_000)
    brightness = imread(io.BytesIO(base64.b64decode(uri.split(",")[1])), "webp").mean(axis=(1, 2))
    assert 1 - brightness.argmax() / len(brightness) == pytest.approx(2000 / 8000, abs=0.01)


@pytest.mark.parametrize("rate", [0.5, 250, 4000.5, 44_100, 1e6])
@pytest.mark.parametrize("samples", [[0.0], [0.0] * 99, [1e-200, -1e-200] * 99, [1e30, 0, 0]])
def test_any_signal_makes_tracks(rate, samples):
    sound = Sound.of(Signal(np.array(samples), rate))
    [track] = sound.tracks("Channel")
    assert bool(track.audio) == bool(track.spectrogram) == (rate > 4000) != bool(track.trace)
    assert sound.ticks()[0] == (0, 0)


def test_in_a_notebook_a_signal_is_a_player_for_each_source():
    signal = room_scene()["mixture"]
    for (played, _), samples in zip(sounds_in(signal._repr_html_()), signal.data, strict=True):
        assert_same_sound(played, samples)
    [(stereo, _)] = sounds_in(
        Signal(signal.data, 8000, projected=True, channels_per_source=2)._repr_html_()
    )
    assert_same_sound(stereo.T, signal.data)


def test_in_a_notebook_a_slow_signal_is_drawn():
    shown = Signal(np.array([0, 1, -1]), 250, names=(MARKUP,))._repr_html_()
    assert 'points="0.0,50.0 500.0,0.0 1000.0,100.0"' in shown
    assert html.escape(MARKUP) in shown


def test_in_a_notebook_scores_are_a_table():
    scores = Scores({"sdr": [1, 2]}, {"who": [MARKUP, "b"]})
    cells = re.findall(r"<t[hd] [^>]*>([^<]*)<", scores._repr_html_())
    assert list(map(html.unescape, cells)) == [cell for row in scores.cells() for cell in row]


def test_in_a_notebook_a_graph_is_its_picture_unless_it_has_faults(cli):
    assert Graph.load("fast")._repr_svg_() + "\n" == cli("draw", "fast").out
    assert Graph.load("fast").set("fft_size", -1)._repr_svg_() is None
    assert Graph()._repr_svg_().startswith("<svg")
