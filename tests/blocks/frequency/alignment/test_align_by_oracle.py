import numpy as np
import pytest

from flowbss import FlowError, Graph, Signal
from flowbss.blocks import AlignByOracle, AlignPermutations, PerBinIca, Stft, Whiten
from helpers import room_scene, sdr_gain


def noise(channels, length=4000):
    return Signal(np.random.default_rng(0).standard_normal((channels, length)), 8000)


@pytest.mark.parametrize("references", [4, 2])
def test_it_undoes_any_order_and_scale_of_each_bin(references):
    rng, sources = np.random.default_rng(1), noise(4)
    clean = Stft(size=64)(sources)
    orders = rng.permuted(np.tile(np.arange(4), (33, 1)), axis=1)
    scales = 10 ** rng.uniform(-6, 6, (33, 4, 1)) * np.exp(2j * np.pi * rng.random((33, 4, 1)))
    shuffled = clean.transform(np.eye(4)[orders] * scales)
    aligned = AlignByOracle()(shuffled, Signal(sources.data[:references], 8000))
    ratio = aligned.data[:, :references, 2:-2] / clean.data[:, :references, 2:-2]
    np.testing.assert_allclose(ratio / ratio[..., :1], 1, rtol=1e-6)


def test_it_is_as_good_as_the_blind_aligner_in_a_room():
    scene = room_scene(3)
    found = PerBinIca(iterations=30, tolerance=0)(Whiten()(Stft(size=1024)(scene["mixture"])))
    oracle = sdr_gain(AlignByOracle()(found, scene["images"]), scene)
    assert oracle >= sdr_gain(AlignPermutations()(found), scene)
    assert oracle > sdr_gain(found, scene) + 5


@pytest.mark.parametrize(
    ("reference", "message"), [(noise(3), "3 references for 2"), (noise(2, 99), "99 samples")]
)
def test_a_reference_that_does_not_fit_is_refused(reference, message):
    with pytest.raises(FlowError, match=message):
        AlignByOracle()(Stft(size=64)(noise(2)), reference)


def test_the_oracle_method_is_fdica_up_to_its_aligner():
    oracle, blind = (Graph.load(name).validate().tasks for name in ("oracle_fdica", "fdica"))
    aligner = [task.name for task in oracle].index("align")
    assert oracle[:aligner] == blind[:aligner]
