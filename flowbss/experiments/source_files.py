"""Files of sources, which hold one source a channel or else one a file."""

from collections.abc import Sequence
from pathlib import Path

from flowbss.errors import FlowError, listing
from flowbss.io.audio.reading import AudioFile


def channels_of(files: Sequence[str]) -> list[int]:
    return [AudioFile(Path(file), duration=1).shape.channels for file in files]


def channels_per_source(
    files: Sequence[str], images: bool | None = None, mixture: Sequence[str] = ()
) -> int:
    """How many neighbouring channels of the stacked `files` belong to one source.

    With `images`, each file is one source at all its microphones. That is taken to be so where
    several files have one number of channels, which is also that of the `mixture`, if given.
    """
    widths = set(channels_of(files))
    if images is None:
        microphones = {sum(channels_of(mixture))} if mixture else set()
        images = len(files) > 1 and len(widths | microphones) == 1
    if images and len(widths) > 1:
        raise FlowError(f"{listing(files, 4)} are a source each, but differ in their channels")
    return widths.pop() if images else 1
