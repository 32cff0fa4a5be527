import numpy as np
import pesq
import pytest
from pystoi import stoi

from flowbss import FlowError, Signal
from flowbss.blocks import BssEval, DemoSpeech
from flowbss.blocks.metrics import perceptual


@pytest.mark.parametrize(("rate", "mode"), [(8000, "nb"), (16_000, "wb")])
def test_stoi_and_pesq_are_taken_on_the_pairs_of_the_sdr(rate, mode):
    voices = DemoSpeech(rate=rate, duration=2)()
    a, b = voices.data
    swapped = Signal([b + 0.1 * a, a + 0.3 * b], rate)
    scores = BssEval(taps=8, also=["stoi", "pesq"])(swapped, voices, Signal(a + b, rate))
    assert scores["stoi"][0] == pytest.approx(stoi(a, a + 0.3 * b, rate))
    assert scores["stoi"][1] - scores["stoi_gain"][1] == pytest.approx(stoi(b, a + b, rate))
    assert scores["pesq"][1] == pytest.approx(pesq.pesq(rate, b, b + 0.1 * a, mode))


def test_pesq_takes_a_long_signal_in_the_pieces_where_the_reference_speaks(monkeypatch):
    monkeypatch.setattr(perceptual, "PESQ_SECONDS", 2)
    a, b = DemoSpeech(rate=8000, duration=2)().data
    reference, estimate = np.r_[a, 0 * a, a], np.r_[a + 0.1 * b, b, 0 * a]
    expected = (pesq.pesq(8000, a, a + 0.1 * b, "nb") + perceptual.PESQ_LOWEST) / 2
    assert perceptual.pesq(reference, estimate, 8000) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "length"), [("stoi", 100), ("stoi", 8000), ("pesq", 100)])
def test_too_little_speech_is_refused_and_gets_no_figure(name, length):
    click = Signal(np.eye(1, length, 50), 8000)
    with pytest.raises(FlowError, match=name.upper()):
        BssEval(taps=8, also=[name])(click, click)


def test_pesq_without_its_package_is_refused_before_any_run(monkeypatch):
    monkeypatch.setattr(perceptual, "find_spec", lambda name: None)
    with pytest.raises(FlowError, match="pip install pesq"):
        BssEval(also=["pesq"])
