import numpy as np
import pytest
import scipy.signal
from numpy.testing import assert_allclose

from flowbss import FlowError, Images, Separator, Signal, SourceModel, Spectrogram, separate
from flowbss.blocks import AlignPermutations, Istft, PerBinIca, ProjectBack, Stft, Whiten
from helpers import room_scene, sdr_gain

NOISE = np.random.default_rng(0).normal(size=(3, 1003))


def as_librosa(samples, size, hop, width=None, center=True):
    width, window = width or size, np.zeros(size)
    window[(size - width) // 2 :][:width] = scipy.signal.get_window("hann", width)
    padded = np.pad(samples, ((0, 0), (size // 2 * center,) * 2))
    frames = np.lib.stride_tricks.sliding_window_view(padded, size, axis=1)[:, ::hop]
    return np.fft.rfft(frames * window).swapaxes(1, 2)


def scipy_stft(samples, size, hop, width):
    return scipy.signal.stft(samples, nperseg=width, noverlap=width - hop, nfft=size)[2]


def short_time_fft(samples, size, hop, width):
    transform = scipy.signal.ShortTimeFFT.from_window("hann", 1, width, width - hop, mfft=size)
    return transform.stft(samples)


@pytest.mark.parametrize(
    ("size", "hop", "width"),
    [
        (64, 16, 64),
        (64, 32, 64),
        (100, 30, 100),
        (63, 20, 63),
        (64, 16, 50),
        (64, 10, 25),
        (63, 20, 40),
    ],
)
@pytest.mark.parametrize(
    ("library", "stft"),
    [("librosa", as_librosa), ("scipy", scipy_stft), ("ShortTimeFFT", short_time_fft)],
)
def test_another_librarys_stft_is_kept_as_it_is_and_inverts_to_its_signal(
    library, stft, size, hop, width
):
    data = stft(NOISE, size, hop, width)
    options = {"hop": hop, "library": library} | ({"size": size} if size % 2 else {})
    options |= {"window_size": width} if width < size else {}
    spectrogram = Spectrogram.from_array(data, 8000, length=1003, **options)
    assert np.array_equal(spectrogram.data, data.swapaxes(0, 1))
    assert_allclose(Istft()(spectrogram).data, NOISE, atol=1e-9)
    assert_allclose(spectrogram.framing.analyse(NOISE), spectrogram.data, atol=1e-9)
    guessed = Istft()(Spectrogram.from_array(data.swapaxes(0, 1), 8000, **options))
    assert abs(guessed.length - 1003) <= hop
    assert_allclose(guessed.data[:, :970], NOISE[:, :970], atol=1e-9)


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize(("size", "width"), [(64, 40), (64, 25), (63, 40)])
def test_a_short_window_with_each_librarys_own_hop(size, width, center):
    boundary = "zeros" if center else None
    made = {
        "librosa": as_librosa(NOISE, size, width // 4, width, center),
        "torch": as_librosa(NOISE, size, size // 4, width, center),
        "scipy": scipy.signal.stft(NOISE, nperseg=width, nfft=size, boundary=boundary)[2],
    }
    options = {"size": size, "window_size": width, "center": center, "length": 1003}
    for library, data in made.items():
        spectrogram = Spectrogram.from_array(data, 8000, library=library, **options)
        assert_allclose(Istft()(spectrogram).data[:, 25:960], NOISE[:, 25:960], atol=1e-9)


def test_frames_that_are_not_centred_keep_their_times():
    data = as_librosa(NOISE, 64, 16, center=False)
    spectrogram = Spectrogram.from_array(data, 1, center=False)
    assert spectrogram.times[0] == 32
    assert_allclose(Istft()(spectrogram).data[:, 5:980], NOISE[:, 5:980], atol=1e-9)
    assert Spectrogram.from_array(data[0], 1).channels == 1


def test_another_librarys_stft_is_separated_as_well_as_ours():
    scene = room_scene()
    theirs = scipy_stft(scene["mixture"].data, 1024, 256, 1024)
    given = Spectrogram.from_array(theirs, 8000, hop=256, library="scipy", length=48_000)
    gains = []
    for value in (given, Stft(size=1024)(scene["mixture"])):
        for block in (Whiten(), PerBinIca(), AlignPermutations(), ProjectBack(), Istft()):
            value = block(value)
        gains.append(sdr_gain(value, scene))
    assert gains[0] == pytest.approx(gains[1], abs=0.3)
    assert gains[0] > 5


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.ones((33, 2, 9)), {}, "complex numbers"),
        (np.ones((33, 2, 9, 2), complex), {}, r"\(channels, bins, frames\)"),
        (np.ones((33, 2, 9), complex), {"size": 128}, "65 bins"),
        (np.ones((33, 2, 9), complex), {"hop": 100}, "`hop`"),
        (np.ones((33, 2, 9), complex), {"window_size": 65}, "the frame's 64 samples"),
        (np.ones((33, 2, 9), complex), {"window_size": 20, "hop": 32}, "the window's 20"),
        (np.ones((33, 2, 9), complex), {"length": 5000}, "9 frames"),
        (np.ones((33, 2, 9), complex), {"library": "jax"}, "librosa"),
        (np.ones((33, 2, 9), complex), {"window": "kaiser"}, "hann"),
    ],
)
def test_an_array_that_is_no_such_stft_is_refused(data, options, message):
    with pytest.raises(FlowError, match=message):
        Spectrogram.from_array(data, 8000, **options)


def test_numpy_takes_a_value_as_its_array():
    signal = Signal(NOISE, 8000)
    assert np.asarray(signal) is signal.data
    assert np.array(signal).flags.writeable
    assert np.asarray(signal, np.float32).dtype == np.float32
    assert np.shape(Stft(size=64)(signal))[:2] == (33, 3)
    assert np.shape(Images(NOISE[None], 8000)) == (1, 3, 1003)


class Tensor:
    """As much of torch's as flowbss uses. One that has a gradient refuses to be an array."""

    requires_grad = True

    def __init__(self, array):
        self._array = array

    def numpy(self, force=False):
        assert force
        return self._array

    def __array__(self, *_, **__):
        raise RuntimeError("Can't call numpy() on Tensor that requires grad")


@pytest.mark.parametrize("trusted", [False, True])
def test_a_source_model_may_return_a_tensor(trusted):
    class Model(SourceModel):
        calibrated = trusted

        def __init__(self, wrap):
            self.wrap = wrap

        def weights(self, power):
            return self.wrap(1 / (power.mean(axis=0) + 0.1))

    class Learned(Separator):
        wrapped: bool

        def source_model(self, spectrogram, context):
            return Model(Tensor if self.wrapped else np.asarray)

    spectrogram = Spectrogram.from_array(Tensor(as_librosa(NOISE, 64, 16)), 8000)
    results = [Learned(wrapped=w, iterations=3, tolerance=0)(spectrogram) for w in (True, False)]
    assert np.array_equal(*results)


def test_a_tensor_is_taken_as_a_recording():
    mixture = [[1, 0.5], [0.5, 1]] @ NOISE[:2] ** 3
    assert np.array_equal(Signal(Tensor(mixture), 100), mixture)
    assert np.array_equal(*(separate(x, 100, method="fastica") for x in (Tensor(mixture), mixture)))


def test_an_stft_with_its_channels_last_is_refused():
    with pytest.raises(FlowError, match="more channels than frames"):
        Spectrogram.from_array(as_librosa(NOISE, 64, 16).T, 8000)
