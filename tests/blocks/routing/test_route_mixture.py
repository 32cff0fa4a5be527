import pytest

from flowbss.blocks import AddNoise, DemoSpeech, DiffuseRoom, MatrixMixer, Resample, RouteMixture

VOICES = DemoSpeech(count=3, duration=4)()


@pytest.mark.parametrize(
    ("mixture", "sources", "branch"),
    [
        (DiffuseRoom()(VOICES), None, "convolutive"),
        (DiffuseRoom(spacing=0.01, direct_db=100)(VOICES), 3, "convolutive"),
        (MatrixMixer()(VOICES), None, "instantaneous"),
        (AddNoise(snr=20)(MatrixMixer(microphones=6)(VOICES)), 3, "instantaneous"),
        (Resample(rate=500)(DiffuseRoom()(VOICES)), None, "instantaneous"),
        (DiffuseRoom(microphones=2)(VOICES), 3, "underdetermined"),
    ],
)
def test_a_mixture_goes_down_its_branch_alone(mixture, sources, branch):
    outputs = RouteMixture(sources=sources).all_outputs(mixture)
    assert [port for port, value in outputs.items() if value is not None] == [branch]
