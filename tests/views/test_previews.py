import numpy as np
import pytest

from flowbss import Activity, History, Images, Masks, Matrix, Scores, Signal, preview
from flowbss.blocks import Stft

NOISE = Signal(np.random.default_rng(0).normal(size=(2, 2000)), 8000)
SPECTRA = Stft(size=64)(NOISE)


def test_a_spectrogram_plays_as_its_signal():
    shown = preview(SPECTRA)
    assert shown.signal.data == pytest.approx(NOISE.data)
    assert shown.html().count("<audio") == 2
    assert shown.picture.startswith(b"\x89PNG")


def test_images_play_a_source_at_a_time():
    images = Images(np.stack([NOISE.data, 2 * NOISE.data, 3 * NOISE.data]), 8000)
    signal = preview(images).signal
    assert (signal.sources, signal.channels_per_source) == (3, 2)
    assert np.array_equal(signal.data[2:4], images.data[1])


@pytest.mark.parametrize(
    "value",
    [
        Signal(np.eye(40), 100),
        Masks(np.full(SPECTRA.data.shape, 0.5), 8000, SPECTRA.framing),
        Activity([np.array([[0, 1]])], 2),
        History([1, 0.1], converged=True),
        Matrix(np.eye(2)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_cannot_be_heard_is_drawn(value):
    assert preview(value).draw().axes


def test_scores_are_a_table_and_anything_else_is_text():
    assert "<table" in preview(Scores({"sdr": [1.5]})).html()
    assert "&lt;b&gt;" in preview("<b>").html()
    assert "empty" in preview(None).text
