import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.text import Text

from flowbss import FlowError, Graph, Signal, blocks
from flowbss.values.scores import History
from flowbss.values.systems import FirMatrix, Matrix
from flowbss.views.plots.components import draw_components
from flowbss.views.plots.histories import draw_convergence
from flowbss.views.plots.signals import (
    draw_scatter,
    draw_spectra,
    draw_spectrograms,
    draw_waveforms,
)
from flowbss.views.plots.systems import draw_performance
from helpers import files_in

NOT_MATHS = r"_cost $\nonsense{$"
NOISE = Signal(np.random.default_rng(0).laplace(size=(2, 4000)), 8000, names=(NOT_MATHS, "b"))
SILENCE = Signal(np.zeros((2, 3)), 8000)
TITLED = {"titles": [NOT_MATHS, "empty"]}
STEPS = History([1, 0.1, 0.001], True, NOT_MATHS)


@pytest.mark.parametrize(
    ("block", "parameters", "inputs"),
    [
        ("PlotWaveforms", TITLED, [NOISE, SILENCE]),
        ("PlotSpectrograms", TITLED, [blocks.Stft(size=64)(NOISE), SILENCE]),
        ("PlotSpectra", TITLED, [NOISE, SILENCE]),
        ("PlotScatter", TITLED, [NOISE, SILENCE]),
        ("PlotConvergence", TITLED, [STEPS, History([], False)]),
        ("PlotComponents", {"components": [0]}, [NOISE]),
        ("PlotPerformance", {}, [FirMatrix(np.zeros((1, 1, 4)))]),
        ("PlotPerformance", {}, [Matrix(np.eye(2))]),
    ],
)
def test_every_plot_keeps_names_as_text_and_copes_with_nothing(block, parameters, inputs):
    getattr(blocks, block)(path="plot.svg", title=NOT_MATHS, **parameters)(*inputs)
    assert NOT_MATHS in Path("plot.svg").read_text()


@pytest.mark.parametrize(("path", "start"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_the_suffix_picks_the_format(path, start):
    blocks.PlotConvergence(path=path)(History([2, 1], False))
    assert Path(path).read_bytes().startswith(start)


def test_mistakes_are_named():
    with pytest.raises(FlowError, match=r"end it in `\.png`"):
        blocks.PlotWaveforms(path="a.wav")
    with pytest.raises(FlowError, match="2 titles for 1 input"):
        draw_waveforms([NOISE], ["a", "b"])
    with pytest.raises(FlowError, match="no channel 2"):
        draw_scatter([NOISE], channels=(0, 2))
    with pytest.raises(FlowError, match="fewer channels"):
        draw_waveforms([Signal(np.ones((500, 2)), 1)])


def test_a_long_waveform_is_few_points_that_keep_a_single_click():
    data = np.zeros(2_000_000)
    data[1_234_567] = -3
    times, values = draw_waveforms([Signal(data, 1000)]).axes[0].lines[0].get_data()
    assert len(values) <= 2000
    assert values.min() == -3
    assert times[values.argmin()] == pytest.approx(1234.567, abs=2)


@pytest.mark.parametrize("seconds", [0.5, 60])
def test_a_burst_is_drawn_at_its_time_and_frequency(seconds):
    time = np.arange(seconds * 8000) / 8000
    burst = 1e-60 * np.sin(2000 * np.pi * time) * np.exp(-(((time / seconds - 0.25) * 50) ** 2))
    image = draw_spectrograms([Signal(burst, 8000)]).axes[0].images[0]
    levels = image.get_array()
    row, column = np.unravel_index(levels.argmax(), levels.shape)
    assert image.get_extent() == [0, seconds, 0, 4000]
    assert (np.array([row, column]) + 0.5) / levels.shape == pytest.approx(0.25, abs=0.01)
    assert levels.shape[1] <= 1000


def test_the_spectrum_of_white_noise_is_flat_at_0_db():
    _, levels = draw_spectra([NOISE], size=32).axes[0].lines[0].get_data()
    assert np.abs(levels).max() < 1.5


def test_a_components_weights_are_its_column_of_the_mixing_matrix():
    mixing = np.array([[1, -2], [0.5, 3]])
    figure = draw_components(NOISE.transform(np.linalg.inv(mixing)), [1])
    assert [bar.get_height() for bar in figure.axes[2].patches] == pytest.approx([-2, 3])


def test_filters_are_drawn_at_their_lags_and_gains():
    taps = np.zeros((1, 2, 100))
    taps[0, 0, 50], taps[0, 1, 58] = 1, 0.1
    _, leak, gains = draw_performance(FirMatrix(taps, delay=50), rate=8000).axes
    lags, values = leak.lines[0].get_data()
    assert lags[values.argmax()] == 1
    assert gains.lines[1].get_ydata() == pytest.approx(-20)


def test_each_measure_gets_a_panel_and_a_scale_that_suits_it():
    figure = draw_convergence([STEPS, History([-3, -4], False, "objective"), STEPS])
    assert [(len(a.lines), a.get_yscale()) for a in figure.axes] == [(2, "log"), (1, "linear")]


def test_matplotlib_loads_only_to_draw_and_pyplot_never():
    script = (
        "import sys; from flowbss import Signal; from flowbss.blocks import PlotWaveforms\n"
        "assert 'matplotlib' not in sys.modules\n"
        "PlotWaveforms(path='a.png')(Signal([1, 2], 1))\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.pdf"])
def test_a_plot_replaces_an_earlier_one_but_not_somebody_elses_picture(name, tmp_path):
    signal = Signal(np.eye(2, 50), 100)
    for _ in range(2):
        blocks.PlotWaveforms(path=name)(signal)
    (tmp_path / name).write_text("precious")
    with pytest.raises(FlowError, match="flowbss did not write it"):
        blocks.PlotWaveforms(path=name)(signal)


def test_a_plot_without_a_path_is_a_picture_of_the_size_and_lettering_asked_for():
    picture = blocks.PlotSpectrograms(width=3.5, height=2, font_size=7, title="a")(NOISE)
    assert picture._repr_png_().startswith(b"\x89PNG")
    assert picture.figure.get_size_inches().tolist() == [3.5, 2]
    assert {text.get_fontsize() for text in picture.figure.findobj(Text) if text.get_text()} == {7}
    assert not files_in()


def test_a_graph_shows_a_plot_without_a_path_and_a_command_writes_it(cli):
    Path("g.yaml").write_text("blocks: {a: {type: sine}, wave: {type: plot_waveforms, in: a}}")
    for _ in range(2):  # also when the blocks before it are reused
        result = Graph.load("g.yaml").run()
        assert (list(result.pictures), result.files) == (["wave"], [])
    assert "data:image/png" in result._repr_html_()
    assert cli("run", "g.yaml", "-o", "out").status == 0
    assert files_in("out") == ["wave.png"]


def test_a_panel_that_has_a_title_is_not_also_named_after_its_one_channel():
    john = Signal(NOISE.data[0], 8000, names=["john"])
    labels = [draw_waveforms([john], titles).axes[0].get_ylabel() for titles in (["source"], None)]
    assert labels == ["", "john"]
