import numpy as np
import pytest
from nara_wpe.wpe import wpe_v8

from flowbss import FlowError
from flowbss.blocks import BssEval, DemoSpeech, DiffuseRoom, Istft, SelectChannels, Stft, Trim, Wpe

VOICE = DemoSpeech(count=1, rate=8000, duration=5)()
WET = DiffuseRoom(rt60=0.6, direct_db=0, microphones=3)(VOICE)


def test_it_matches_nara_wpe():
    spectrogram = Stft(size=256)(WET)
    expected = wpe_v8(np.array(spectrogram.data), taps=6, delay=2, iterations=3)
    error = Wpe(taps=6, delay=2)(spectrogram).data - expected
    assert np.linalg.norm(error) < 1e-4 * np.linalg.norm(expected)


@pytest.mark.parametrize("channels", [[0, 1, 2], [0, 1, 2, 2]])
def test_it_takes_late_echoes_out(channels):
    def dryness(signal):
        return BssEval(taps=400)(SelectChannels(channels=[0])(signal), VOICE).means["sdr"]

    dry = Istft()(Wpe(taps=15, delay=2)(Stft(size=512)(SelectChannels(channels=channels)(WET))))
    assert dryness(dry) > dryness(WET) + 5


@pytest.mark.parametrize(("level", "changed"), [(1e120, True), (1e-120, True), (1e-160, False)])
def test_any_level_is_treated_alike_until_it_counts_as_silence(level, changed):
    wet, wpe = Stft(size=256)(WET), Wpe(taps=6, delay=2)
    expected = wpe(wet).data if changed else wet.data
    assert np.allclose(wpe(wet.with_data(level * wet.data)).data / level, expected, atol=1e-6)


def test_too_few_frames_are_refused():
    with pytest.raises(FlowError, match="fewer `taps`"):
        Wpe()(Stft(size=512)(Trim(duration=0.3)(WET)))
