"""What is read has the length, the timing and the order of channels that were written."""

import os
import struct
import subprocess
import sys
import tracemalloc
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile as sf
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.signal import butter, correlate, sosfilt

import flowbss
from flowbss import FlowError, FlowWarning, Signal
from flowbss.blocks import DemoSpeech, Prepare, ReadAudio, WriteAudio
from flowbss.io.audio.reading import AudioFile
from helpers import files_in, room_scene, sdr_gain, snr

CODECS = dict.fromkeys(("m4a", "mp4", "mov", "aac"), "aac")
CODECS |= dict.fromkeys(("opus", "webm"), "libopus")
LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "quad", 5: "5.0", 6: "5.1", 8: "7.1"}


@cache
def noise(channels=2, length=192_000, rate=16_000, top=2000):
    """Another in each channel, in a band that every codec keeps."""
    white = np.random.default_rng(0).standard_normal((channels, length))
    low = sosfilt(butter(4, [top / 5, top], "bandpass", fs=rate, output="sos"), white)
    return 0.4 * low / abs(low).max()


def encode(name, data, rate=16_000, bits=48_000, video=False, **options):
    """Through FFmpeg's encoders, as phones and browsers do, or through libsndfile's."""
    if (suffix := Path(name).suffix[1:]) not in CODECS:
        steady = {"bitrate_mode": "CONSTANT", "compression_level": 0.3} if suffix == "mp3" else {}
        with sf.SoundFile(name, "w", rate, len(data), **steady) as file:
            for start in range(0, data.shape[1], 65_536):
                file.write(data.T[start : start + 65_536])
        return Path(name)
    layout = "4.0" if CODECS[suffix] == "aac" and len(data) == 4 else LAYOUTS[len(data)]
    with av.open(name, "w", options=options) as container:
        film = video and container.add_stream(
            "libvpx" if suffix == "webm" else "mpeg4", 1, {"bf": "2"}, width=16, height=16
        )
        sound = container.add_stream(CODECS[suffix], rate, layout=layout)
        if CODECS[suffix] == "libopus" and len(data) > 2:
            sound.codec_context.options = {"mapping_family": "1"}
        if CODECS[suffix] == "aac":
            sound.codec_context.options = {"aac_coder": "twoloop"}  # FFmpeg's default changes
        sound.codec_context.bit_rate = bits * len(data)
        for _ in range(15 * video):
            container.mux(film.encode(av.VideoFrame(16, 16, "yuv420p")))
        container.mux(film.encode() if video else [])
        frame = av.AudioFrame.from_ndarray(data.T.reshape(1, -1).astype("f4"), "flt", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*sound.encode(frame), *sound.encode()])
    return Path(name)


def lags(read, written):
    """Of each channel behind the one that was written, and how alike they then are."""
    pairs = zip(read, written, strict=True)
    peaks = [correlate(a, b) / np.linalg.norm(a) / np.linalg.norm(b) for a, b in pairs]
    return [int(p.argmax()) - written.shape[1] + 1 for p in peaks], min(p.max() for p in peaks)


LOSSLESS = ["wav", "rf64", "w64", "flac", "aiff", "au", "caf"]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_file_reads_as_it_was_written_also_from_a_start(data):
    suffix = data.draw(st.sampled_from(["ogg", "mp3", "opus", "webm", "m4a", "mov", *LOSSLESS]))
    rates = [8000, 16_000, 48_000] + [22_050, 44_100] * (suffix not in ("opus", "webm"))
    rate = data.draw(st.sampled_from(rates))
    counts = [1, 2] if suffix == "mp3" else list(LAYOUTS) + [10] * (suffix in ("ogg", "wav"))
    channels = data.draw(st.sampled_from(counts))
    length = data.draw(st.integers(rate // 2, 80_000))
    written, bass = noise(channels, length, rate).copy(), np.arange(channels) == 3
    bass &= channels in (6, 8) and suffix not in LOSSLESS
    written[bass] = noise(1, length, rate, min(100, rate / 200))  # all that codecs keep there
    path = encode(f"a.{suffix}", written, rate, min(3 * rate, 64_000))
    whole = ReadAudio(path=path)()
    # MP4 states its length to the millisecond.
    assert abs(whole.length - length) <= (rate / 1000 if CODECS.get(suffix) == "aac" else 0)
    assert (whole.channels, whole.rate) == (channels, rate)
    found, likeness = lags(whole.data, written)
    assert np.all(np.abs(found) <= np.where(bass, rate / 500, suffix not in LOSSLESS))
    assert likeness > (0.9999 if suffix in LOSSLESS else 0.8)

    first = data.draw(st.integers(0, whole.length - 1))
    count = data.draw(st.integers(1, length))
    part = ReadAudio(path=path, start=first / rate, duration=count / rate)()
    assert_array_equal(part.data, whole.data[:, first : first + count])


@pytest.mark.parametrize("name", ["a.m4a", "a.mp4", "a.mov", "a.webm"])
def test_a_phones_recording_or_video_is_separated(name):
    scene = room_scene()
    path = encode(name, scene["mixture"].data, 8000, video=name != "a.m4a")
    assert sdr_gain(flowbss.separate_files(path, "out", method="auxiva")["sources"], scene) > 8


def test_an_mp3_of_variable_rate_with_no_header_is_read_whole():
    loud_then_silent = noise() * (np.arange(192_000) < 64_000)
    sf.write("a.mp3", loud_then_silent.T, 16_000, bitrate_mode="VARIABLE", compression_level=0)
    content = Path("a.mp3").read_bytes()
    assert b"Xing" in content[:50]
    Path("a.mp3").write_bytes(content[content.index(content[:2], 50) :])
    assert 12 <= ReadAudio(path="a.mp3")().duration < 12.2


@pytest.mark.parametrize("suffix", ["ogg", "opus", "mp3"])
@pytest.mark.parametrize("length", [8000, 192_000])
def test_files_that_were_joined_give_both_or_the_cause(suffix, length):
    second = noise()[::-1, :length]
    parts = [(noise(), 16_000), (second, 16_000), (second[:1], 16_000)]
    a, b, mono = (encode(f"a.{suffix}", *part).read_bytes() for part in parts)
    (path := Path(f"a.{suffix}")).write_bytes(a + b)
    both = ReadAudio(path=path)().data
    between = both.shape[1] - 192_000 - length
    padding = 576 + 1105 + 2 * 576  # LAME's header frame and delay, and each file's last frame
    assert between == 0 or (suffix == "mp3" and 0 < between < padding)
    assert lags(both[:, :192_000], noise()) == ([0, 0], pytest.approx(1, abs=0.2))
    assert lags(both[:, 192_000:], second)[1] > 0.8
    path.write_bytes(a + mono)
    with pytest.raises(FlowError, match="several files joined"):
        ReadAudio(path=path)()


@pytest.mark.parametrize("suffix", ["wav", "aiff", "flac", "m4a"])
def test_files_whose_header_covers_only_the_first_of_those_joined_are_refused(suffix):
    path = encode(f"a.{suffix}", noise())
    path.write_bytes(2 * path.read_bytes())
    with pytest.raises(FlowError, match="several files joined"):
        ReadAudio(path=path)()


@pytest.mark.parametrize("suffix", ["ogg", "opus", "m4a", "webm", "mp3", "aac"])
def test_a_hole_is_named_and_keeps_the_timing_or_is_refused(suffix):
    path = encode(f"a.{suffix}", noise(), cluster_time_limit="1000")
    whole, content = AudioFile(path).samples(), path.read_bytes()
    for place in np.linspace(0.1 * len(content), 0.6 * len(content), 12).astype(int):
        path.write_bytes(content[:place] + bytes(4096) + content[place + 4096 :])
        if suffix in ("mp3", "aac"):
            with pytest.raises(FlowError, match=r"damaged at \d"):
                ReadAudio(path=path)()
            continue
        with pytest.warns(FlowWarning, match=r"is damaged: [\d.]+ s are missing at"):
            read = ReadAudio(path=path)().data
        assert read.shape == whole.shape
        assert snr(read[:, -16_000:], whole[:, -16_000:]).min() > 20
    assert ReadAudio(path=path, duration=2)().length == 32_000  # with no warning


@pytest.mark.parametrize("suffix", ["ogg", "opus", "mp3", "webm", "m4a"])
def test_a_lossy_file_that_was_cut_in_half_says_so(suffix):
    path = encode(f"a.{suffix}", noise(), movflags="faststart")
    whole = ReadAudio(path=path)().data
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.warns(FlowWarning, match=r"ends at [456]\.\d+ s, before its header says"):
        read = ReadAudio(path=path)().data
    assert snr(read[:, :60_000], whole[:, :60_000]).min() > 60


@pytest.mark.parametrize("seconds", [0, 4])
@pytest.mark.parametrize(
    ("suffix", "subtype"),
    [("wav", s) for s in ("PCM_U8", "PCM_16", "PCM_24", "FLOAT", "ULAW")]
    + [(suffix, "PCM_24") for suffix in ("rf64", "w64", "aiff", "caf")],
)
def test_a_crashed_recorders_file_is_read_whole(suffix, subtype, seconds):
    contents = []
    for length in (seconds * 16_000, 192_000):
        sf.write(path := Path(f"a.{suffix}"), noise().T[:length], 16_000, subtype)
        contents.append(path.read_bytes())
    whole = sf.read(path)[0].T
    path.write_bytes(contents[0] + contents[1][len(contents[0]) :])
    assert_array_equal(ReadAudio(path=path)().data, whole)
    assert_array_equal(ReadAudio(path=path, start=5)().data, whole[:, 80_000:])


def test_a_caf_may_leave_its_size_open():
    content = (path := encode("a.caf", noise())).read_bytes()
    place = content.index(b"data") + 4
    path.write_bytes(content[:place] + b"\xff" * 8 + content[place + 8 :])
    np.testing.assert_allclose(ReadAudio(path=path)().data, noise(), atol=1e-4)


@pytest.mark.parametrize(
    "after", [b"LIST\x40\0\0\0" + bytes(range(64)), b"TAG" + b"x" * 125, bytes(9000)], ids=len
)
def test_what_follows_the_samples_is_not_taken_for_sound(after):
    path = encode("a.wav", noise())
    path.write_bytes(path.read_bytes() + after)
    assert ReadAudio(path=path)().length == 192_000


@pytest.mark.skipif(os.name == "nt", reason="needs sparse files")
@pytest.mark.parametrize("stated", [0xFFFFFFFF, 0x7FFFF000, "wrapped"])
def test_a_wav_past_four_gigabytes_is_read_to_its_end(stated):
    length, last = 75 * 60 * 48_000, noise(8, 48_000, 48_000)
    sf.write("a.wav", last.T, 48_000, "PCM_24")
    content, size = Path("a.wav").read_bytes(), length * 24
    with open("a.wav", "wb") as file:
        file.write(
            content[:40] + struct.pack("<I", size % 2**32 if stated == "wrapped" else stated)
        )
        file.seek(44 + size - 48_000 * 24)
        file.write(content[44:] + b"iXML\x20\0\0\0".ljust(40) * (stated == "wrapped"))
    assert AudioFile(Path("a.wav")).shape.length == length
    np.testing.assert_allclose(ReadAudio(path="a.wav", start=4499)().data, last, atol=1e-6)


@pytest.mark.parametrize("channels", [3, 4, 5, 10])
def test_an_ogg_is_written_in_the_order_that_players_expect(channels):
    written = noise(channels, 16_000)
    WriteAudio(path="a.ogg")(Signal(written, 16_000))
    assert snr(ReadAudio(path="a.ogg")().data, written).min() > 8
    with av.open("a.ogg") as container:
        packed = av.AudioResampler("dbl")
        frames = [f for frame in container.decode() for f in packed.resample(frame)]
    played = np.hstack([frame.to_ndarray() for frame in frames]).reshape(-1, channels).T
    assert snr(played, written).min() > 8


@pytest.mark.parametrize("suffix", ["m4a", "opus"])
@pytest.mark.parametrize("bits", [16_000, 32_000, 64_000])
def test_one_channel_twice_is_mono_but_close_microphones_are_not(suffix, bits):
    voices = DemoSpeech(rate=48_000, duration=5)().data
    path = encode(f"a.{suffix}", voices[[0, 0]], 48_000, bits)
    with pytest.raises(FlowError, match="mono in effect"):
        Prepare()(ReadAudio(path=path)())
    close = [voices[0] + np.roll(voices[1], 1), np.roll(voices[0], 1) + voices[1]]  # 7 mm apart
    encode(path.name, np.array(close), 48_000, bits)
    assert Prepare()(ReadAudio(path=path)()).channels == 2


def test_a_long_m4a_is_never_held_whole():
    path = encode("a.m4a", np.tile(noise(), 15), bits=12_000)
    tracemalloc.start()
    length = sum(piece.shape[1] for piece in AudioFile(path).pieces())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert length == 180 * 16_000
    assert peak < 8 * 2 * length / 4


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.m4a", b"\0\0\0\x20ftypM4A " + bytes(100)),
        ("a.raw", bytes(100)),
        ("a.mp3", b"not sound"),
        ("a.wav", b""),
        ("list.wav", b"ffconcat version 1.0\nfile b.wav\n"),
    ],
)
def test_what_is_not_audio_is_refused(name, content):
    encode("b.wav", noise())
    Path(name).write_bytes(content)
    with pytest.raises(FlowError, match=f"{name}: cannot read it as audio"):
        ReadAudio(path=name)()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
@pytest.mark.parametrize("suffix", ["wav", "m4a"])
def test_a_name_need_not_be_utf8(suffix):
    name = os.fsdecode(b"Jos\xe9, 1:2")
    encode(f"a.{suffix}", room_scene()["mixture"].data, 8000).rename(f"{name}.{suffix}")
    command = [sys.executable, "-m", "flowbss", "separate", f"{name}.{suffix}", "-o", name]
    options = ["--method", "fastica", "--report", "--format", "flac"]
    subprocess.run(command + options, check=True, capture_output=True)
    assert files_in(name) == ["report.html", "source_1.flac", "source_2.flac"]
    assert DemoSpeech(files=[f"{name}.{suffix}"])().names == ("Jos?, 1:2",)


def test_a_wav_loads_no_decoder_of_lossy_audio():
    encode("a.wav", room_scene()["mixture"].data, 8000)
    script = "import sys, flowbss; flowbss.separate_files('a.wav', 'out', method='sobi'); "
    subprocess.run([sys.executable, "-c", script + "assert 'av' not in sys.modules"], check=True)


def test_a_fragmented_video_whose_picture_starts_late_has_no_hole():
    file = AudioFile(encode("a.mp4", noise(), video=True, movflags="frag_keyframe+empty_moov"))
    assert file.faults == []
    delays, likeness = lags(file.samples(), noise())
    assert (delays, likeness > 0.99) == ([1024, 1024], True)  # nothing marks AAC's empty frame
