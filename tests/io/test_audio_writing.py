"""A written file is whole, and a track keeps what its recorder noted in it."""

import struct
import time
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile as sf

from flowbss import FlowError, Signal
from flowbss.blocks import WriteAudio
from flowbss.io.audio import writing
from flowbss.io.audio.chunks import chunks, read_at
from flowbss.io.audio.lossless import Format
from flowbss.io.audio.reading import AudioFile
from helpers import DATA, files_in, needs_data

SAMPLES = np.random.default_rng(0).uniform(-0.2, 0.2, (6, 24_000))
IXML = (
    b"<SCENE>Jos\xc3\xa9</SCENE><TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_HI>%d</TIMESTAMP_SAMPLES_SINCE_"
    b"MIDNIGHT_HI><TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_LO>%d</TIMESTAMP_SAMPLES_SINCE_MIDNIGHT_LO>"
)


def contents(path):
    return {c.name: read_at(Path(path), c.start, c.size) for c in chunks(Path(path))}


def rewritten(name, start=0, form=None):
    """As `debleed` writes a track."""
    like = AudioFile(Path(name), start)
    writing.write(Path("out"), like, 1, form or like.format, "out", like)
    np.testing.assert_allclose(AudioFile(Path("out")).samples(), like.samples(), atol=1e-4)
    return Path("out")


def noted(later=0):
    return {
        b"bext": struct.pack("<338xQ256x", 2**32 - 100 + later),
        b"iXML": IXML % divmod(2**32 - 100 + later, 2**32),
        b"cue ": struct.pack("<III4s8xI", 1, 7, 9000 - later, b"data", 9000 - later),
        b"LIST": b"INFOIART\6\0\0\0Jos\xe9\0\0",
    }


def recorded(container):
    sf.write("in", SAMPLES.T, 8000, "PCM_24", format=container)
    content = bytearray(Path("in").read_bytes())
    for name, data in noted().items():
        content += struct.pack("<4sI", name, len(data)) + data + bytes(len(data) % 2)
    struct.pack_into("<I", content, 20 if container == "RF64" else 4, len(content) - 8)
    Path("in").write_bytes(content)
    return "in"


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("start", [0, 1])
def test_a_wav_keeps_its_stamp_its_notes_its_markers_and_its_text(container, start):
    path = rewritten(recorded(container), start)
    assert noted(8000 * start).items() <= contents(path).items()
    assert "should be" not in sf.info(path, verbose=True).extra_info


def test_latin_1_becomes_utf_8_in_a_file_of_another_kind():
    assert sf.SoundFile(rewritten(recorded("WAV"), form=Format("FLAC", "PCM_24"))).artist == "José"


def test_an_aiff_keeps_its_markers():
    def markers(later):
        return b"\0\2" + struct.pack(">HI4pHI2p", 1, 9000 - later, b"ab", 2, 9500 - later, b"c")

    sf.write("in", SAMPLES.T, 8000, format="AIFF")
    with open("in", "ab") as file:
        file.write(b"MARK" + struct.pack(">I", len(markers(0))) + markers(0))
    assert contents(rewritten("in", start=1))[b"MARK"] == markers(8000)


def test_a_flac_keeps_every_tag():
    tags = {"title": "Épisode", "LOCATION": "Köln", "PERFORMER": "José", "ISRC": "X"}
    with av.open("in.flac", "w") as container:
        container.metadata.update(tags)
        stream = container.add_stream("flac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray((SAMPLES[:1] * 2**15).astype("i2"), "s16", "mono")
        frame.sample_rate, frame.pts = 8000, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    with av.open(rewritten("in.flac")) as container:
        assert tags.items() <= container.metadata.items()


@pytest.mark.parametrize("container", ["WAVEX", "RF64"])
@pytest.mark.parametrize("mask", [0, 0x637])
def test_microphones_keep_their_labels_and_none_becomes_the_bass(container, mask):
    content = bytearray(Path(recorded(container)).read_bytes())
    struct.pack_into("<I", content, content.index(b"fmt ") + 28, mask)
    Path("in").write_bytes(content)
    assert contents(rewritten("in"))[b"fmt "][20:24] == struct.pack("<I", mask)


def test_a_file_does_not_depend_on_when_it_was_written():
    forms = [Format(container, "FLOAT") for container in ("WAV", "WAVEX", "RF64", "AIFF")]
    first = [rewritten(recorded("WAV"), form=form).read_bytes() for form in forms]
    time.sleep(1.1)
    second = [rewritten("in", form=form).read_bytes() for form in forms]
    assert [form for form, a, b in zip(forms, first, second, strict=True) if a != b] == []


@needs_data
def test_real_recorders_files_keep_their_notes():
    for path in DATA.glob("formats/wavinfo/*.[wW][aA][vV]"):
        before, after = contents(path), contents(rewritten(path))
        assert all(after.get(name) == before.get(name) for name in noted())


@pytest.mark.parametrize(
    ("channels", "rate", "message"),
    [(2, 250_000, "at 250000 Hz: use WAV"), (6, 48_000, "one of them for the bass alone")],
)
def test_what_an_ogg_cannot_hold_is_refused(channels, rate, message):
    with pytest.raises(FlowError, match=message):
        WriteAudio(path="a.ogg")(Signal(SAMPLES[:channels], rate))


@pytest.mark.parametrize("suffix", ["flac", "ogg", "mp3", "wav", "aiff"])
@pytest.mark.parametrize("short", [1, 40, 700, 3000])
def test_a_disk_that_fills_at_the_very_end_keeps_the_earlier_file(suffix, short):
    resource = pytest.importorskip("resource")
    write, signal = WriteAudio(path=f"a.{suffix}"), Signal(SAMPLES[:2], 16_000)
    write(signal)
    good, limits = Path(write.path).read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(good) - short, limits[1]))
    try:
        with pytest.raises(FlowError, match="is the disk full"):
            write(signal)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (files_in(), Path(write.path).read_bytes()) == ([write.path], good)
