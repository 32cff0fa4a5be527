"""Writing audio files, through libsndfile."""

import io
from pathlib import Path

import numpy as np
import soundfile as sf

from flowbss.errors import FlowError, counted
from flowbss.io.audio import metadata
from flowbss.io.audio.chunks import read_at
from flowbss.io.audio.lossless import SAMPLE_BYTES, Format, SoundFile
from flowbss.io.audio.ogg import IN_VORBIS_ORDER, VORBIS_ORDER
from flowbss.io.audio.reading import AudioFile
from flowbss.values.piecewise import Piecewise

RIFF_LIMIT = 2**32 - 2**26  # bytes of samples that a 32-bit length leaves room for, beside tags
VORBIS_RATE = 200_000  # above it, libsndfile crashes
MAGIC = {"WAV": b"RIFF RF64", "AIFF": b"FORM", "FLAC": b"fLaC"}
MAGIC |= dict.fromkeys(("WAVEX", "RF64"), MAGIC["WAV"])


def fitting_format(form: Format, channels: int, length: int, rate: float) -> Format:
    """`form`, or RF64 for a long WAV. Raises if it cannot hold such a signal."""
    if rate != int(rate):
        raise FlowError(f"an audio file needs a whole number as its rate, not {rate}")
    refusal = f"{form.container} cannot hold {counted(channels, 'channel')} at {rate:g} Hz"
    if form.container == "OGG" and rate > VORBIS_RATE:
        raise FlowError(f"{refusal}: use WAV")
    if form.container == "OGG" and 6 <= channels <= 8:
        raise FlowError(f"{refusal}, as it takes one of them for the bass alone: use WAV")
    try:
        one_sample = np.zeros((1, channels))
        sf.write(io.BytesIO(), one_sample, int(rate), form.subtype, format=form.container)
    except sf.LibsndfileError:
        raise FlowError(f"{refusal}: use WAV") from None
    size = channels * length * SAMPLE_BYTES.get(form.subtype, 4)
    if size > RIFF_LIMIT and form.container == "AIFF":
        raise FlowError(f"AIFF cannot hold {size / 1e9:.1f} GB: use WAV")
    is_long_wav = size > RIFF_LIMIT and "WAV" in form.container
    return form._replace(container="RF64") if is_long_wav else form


def write(
    path: Path, signal: Piecewise, gain: float, form: Format, name: str, like: AudioFile | None
) -> None:
    """Write `signal` times `gain`, with the metadata of `like`. Messages call the file `name`."""
    shape, order = signal.shape, list(range(signal.shape.channels))
    same_kind = like and read_at(like.path, 0, 4) in MAGIC.get(form.container, b"").split()
    tags = metadata.text_tags(like.path) if like and not same_kind else {}
    if form.container == "OGG":
        order, tags["software"] = VORBIS_ORDER.get(shape.channels, order), IN_VORBIS_ORDER
    layout = {"format": form.container, "subtype": form.subtype}
    try:
        with SoundFile(path, "w", int(shape.rate), len(order), **layout) as file:
            for tag, text in tags.items():
                setattr(file, tag, text)
            for piece in signal.pieces():
                file.write(piece[order].T * gain)
    except (sf.LibsndfileError, AssertionError) as error:  # soundfile asserts on a short write
        raise FlowError(f"could not write {name}; is the disk full? {error}") from None
    if not _is_whole(path, shape.length, shape.rate):
        raise FlowError(f"could not write the end of {name}; is the disk full?")
    metadata.clear_time_of_writing(path)
    same_channels = like and like.shape.channels == shape.channels
    metadata.label_channels(path, like.path if like and same_channels else None)
    if like and same_kind and form.container == "FLAC":
        metadata.copy_flac_blocks(like.path, path)
    elif like and same_kind:
        metadata.copy_chunks(like.path, path, like.first)


def _is_whole(path: Path, length: int, rate: float) -> bool:
    """libsndfile reports no error for what it writes as it closes a file."""
    try:
        end = AudioFile(path, (length - 1) / rate)
        return bool(end.samples().size) and not end.faults
    except FlowError:
        return False
