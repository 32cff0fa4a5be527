"""The device `cuda`: on a real GPU where CuPy has one, and otherwise on a strict stand-in."""

import sys

import mock_cupy
import numpy as np
import pytest
import soundfile as sf
from talkers import meeting, swaying

import flowbss
from flowbss import FlowError, Graph, Separator, Signal, SourceModel
from flowbss.blocks import Auxiva
from flowbss.experiments import sweep
from flowbss.recording.layout import Layout
from flowbss.values.devices import check_device
from helpers import close_microphones, conversation, read_files, room_scene, sdr_gain, snr

pytestmark = pytest.mark.filterwarnings("ignore::flowbss.FlowWarning")


@pytest.fixture
def mock_gpu(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", mock_cupy)
    mock_cupy.copies.clear()


@pytest.fixture
def gpu(request):
    try:
        check_device("cuda")
    except FlowError:
        request.getfixturevalue("mock_gpu")


def on_both(graph, mixture):
    results = [graph.run({"mixture": mixture}, device=device) for device in ("cuda", "cpu")]
    assert not results[1].reused  # one device's values do not pass for another's
    return [result["sources"] for result in results]


@pytest.mark.parametrize("method", ["auto", "auxiva", "ilrma", "fastmnmf", "overiva"])
@pytest.mark.parametrize(("voices", "microphones"), [(3, 3), (2, 3)])
def test_a_method_gives_the_quality_of_the_cpu(gpu, method, voices, microphones):
    scene = room_scene(voices, microphones)
    graph = Graph.load(method).set("sources", voices).set("iterations", 20)
    found, expected = (sdr_gain(each, scene) for each in on_both(graph, scene["mixture"]))
    assert found == pytest.approx(expected, abs=0.2)
    assert found > 3


@pytest.mark.parametrize("scene", [lambda: meeting(3, 2, 8), swaying], ids=["turns", "swaying"])
def test_a_conversation_comes_out_as_on_the_cpu(gpu, scene):
    found, expected = on_both(Graph.load("auto"), scene()["mixture"])
    assert snr(found.data, expected.data).min() > 25


def test_wpe_gives_the_samples_of_the_cpu(gpu):
    found, expected = on_both(Graph.load("wpe"), room_scene(rt60=0.4, duration=3)["mixture"])
    assert snr(found.data, expected.data).min() > 80


def awkward(kind):
    x = room_scene()["mixture"].data[:, :24_000]
    return {
        "dead and copied channels": lambda: np.vstack([x, 0 * x[0], 2 * x[1]]),
        "hiss": lambda: np.vstack([x, np.random.default_rng(0).normal(0, 1e-6, x.shape[1])]),
        "silence": lambda: np.pad(x, [(0, 0), (8000, 8000)]),
        "panned": lambda: [[1, 0.6], [0.4, 1]] @ conversation([[(0, 3)], [(0, 3)]], 3),
        "close": lambda: close_microphones(conversation([[(0, 3)], [(3, 6)]], 6)).sum(axis=0),
    }[kind]()


@pytest.mark.parametrize("kind", ["dead and copied channels", "hiss", "silence", "panned", "close"])
def test_every_kind_of_recording_comes_out_as_on_the_cpu(gpu, kind):
    found, expected = on_both(Graph.load("auto"), Signal(awkward(kind), 8000))
    assert snr(found.data, expected.data).min() > 25


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("auto", {"sources": 3, "masks.iterations": 2}),
        ("auto", {"reference": "all", "dereverberate": True}),
        ("auxiva", {"iva.update": "iss", "iterations": 10}),
        ("davies", {"iterations": 3}),
        ("feedforward", {"iterations": 2}),
    ],
)
def test_blocks_without_a_gpu_form_and_other_options_give_the_same(gpu, method, settings):
    graph = Graph.load(method)
    for key, value in settings.items():
        graph = graph.set(key, value)
    found, expected = on_both(graph, room_scene(duration=3)["mixture"])
    assert snr(found.data, expected.data).min() > 25


@pytest.mark.parametrize("method", ["auto", "auxiva", "ilrma", "fastmnmf", "wpe"])
def test_the_samples_cross_over_once_each_way_and_no_spectra_do(mock_gpu, method):
    mixture = room_scene()["mixture"]
    flowbss.separate(mixture.data, 8000, method=method, iterations=2, fft_size=256, device="cuda")
    bulk = [copy for copy in mock_cupy.copies if np.prod(copy[1]) >= mixture.data.size]
    outputs = len(Graph.load(method).validate().outputs.keys() - {"history"})
    assert bulk == [("up", mixture.data.shape), *[("down", mixture.data.shape)] * outputs]


def test_results_and_blocks_of_users_get_numpy_arrays(gpu):
    class _Mine(Auxiva):
        def source_model(self, spectrogram, context):
            assert isinstance(spectrogram.data, np.ndarray)
            return super().source_model(spectrogram, context)

    assert not _Mine().suits_gpu()
    graph = Graph.load("auxiva").set("iterations", 1)
    result = graph.run({"mixture": room_scene()["mixture"]}, device="cuda", keep=["white"])
    for value in (result["white"], result["sources"]):
        assert isinstance(value.data, np.ndarray)
        assert not value.data.flags.writeable


@pytest.mark.parametrize("voices", [2, 3])
def test_a_source_model_of_a_user_can_opt_in(gpu, voices):
    class Summed(SourceModel):
        def weights(self, power):
            return 1 / (power.sum(axis=0) + 1e-6)

    class SummedIva(Separator):
        takes_gpu_arrays = True

        def source_model(self, spectrogram, context):
            return Summed()

    scene = room_scene(voices, 3)
    graph = Graph.load("overiva").set("sources", voices).swap("iva", "summed_iva")
    found, expected = (sdr_gain(each, scene) for each in on_both(graph, scene["mixture"]))
    assert found == pytest.approx(expected, abs=0.2)
    assert found > 3


def test_the_command_takes_a_long_recording_with_a_report_and_a_demixer(gpu, cli, monkeypatch):
    monkeypatch.setattr(Layout, "suiting", lambda *_: Layout(40_000, 8000, 8000, 3))
    sf.write("long.wav", 0.1 * np.tile(room_scene()["mixture"].data, 2).T, 8000, "FLOAT")
    for device in ("cuda", "cpu"):
        extras = "--report", "--save-demixer", f"{device}.npz"
        outcome = cli("separate", "long.wav", "-o", device, "--device", device, *extras)
        assert outcome.status == 0, outcome.err
    found, expected = (
        read_files(f"{d}/source_1.wav", f"{d}/source_2.wav") for d in ("cuda", "cpu")
    )
    assert snr(found, expected).min() > 25


def test_a_recording_may_be_given_on_the_gpu(gpu):
    import cupy

    mixture, options = room_scene(duration=3)["mixture"].data, {"method": "fast", "iterations": 2}
    found = flowbss.separate(cupy.asarray(mixture), 8000, **options)
    np.testing.assert_array_equal(found, flowbss.separate(mixture, 8000, **options))


def test_a_sweep_runs_on_the_device(mock_gpu):
    assert not sweep("demo", device="cuda").failed
    assert mock_cupy.copies


def test_without_cupy_the_message_names_the_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    outcome = cli("run", "demo", "--device", "cuda")
    assert outcome.status == 2
    assert "`gpu` extra" in " ".join(outcome.err.split())


def test_without_a_gpu_the_message_says_so(mock_gpu, monkeypatch):
    def none():
        raise mock_cupy.CUDARuntimeError("cudaErrorNoDevice")

    monkeypatch.setattr(mock_cupy.cuda.runtime, "getDeviceCount", none)
    with pytest.raises(FlowError, match=r"finds none \(cudaErrorNoDevice\)"):
        Graph.load("demo").run(device="cuda")


def test_an_unknown_device_is_refused():
    with pytest.raises(FlowError, match=r"no device `gpu`.*cuda"):
        Graph.load("demo").run(device="gpu")


def test_the_cpu_never_touches_cupy(mock_gpu):
    Graph.load("demo").run()
    assert not mock_cupy.copies
