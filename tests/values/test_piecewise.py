from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

from flowbss import FlowError, Signal
from flowbss.io.audio.reading import AudioFile
from flowbss.values.piecewise import Held, Picked, Spool, Stacked
from helpers import conversation

SAMPLES = conversation([[(0, 20)], [(0, 20)]], 20, rate=16_000)
SPANS = [(0, 10), (5, 70_000), (60_000, 61_000), (60_500, 140_000), (270_000, 280_000)]


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3"])
def test_stretches_of_a_file_are_what_one_read_gives(suffix):
    sf.write(path := Path(f"a.{suffix}"), SAMPLES.T, 16_000)
    whole, file = sf.read(path)[0].T[:, 24_000:], AudioFile(path, start=1.5)
    assert file.shape.length == whole.shape[1]
    for (start, stop), stretch in zip(SPANS, file.stretches(SPANS), strict=True):
        np.testing.assert_allclose(stretch, whole[:, start:stop], atol=1e-6)


def test_stacking_picking_and_spooling_keep_the_samples_and_leave_no_file():
    both = Stacked([Held(Signal(row, 16_000)) for row in SAMPLES])
    turned = Picked(both, [1, 0])
    spool = Spool(turned.shape, Path("not/yet/made"), turned.pieces())
    np.testing.assert_array_equal(spool.whole().data, SAMPLES[::-1].astype(np.float32))
    np.testing.assert_allclose(spool.levels, Signal(SAMPLES[::-1], 16_000).levels, atol=1e-5)
    assert not list(Path().iterdir())


def test_a_file_that_breaks_off_is_named_as_such():
    sf.write(path := Path("a.wav"), SAMPLES.T, 16_000)
    file = AudioFile(path)
    path.write_bytes(path.read_bytes()[:400_000])
    with pytest.raises(FlowError, match=r"breaks off .* a duration of 6"):
        list(file.stretches(SPANS))
