"""Recordings with their true sources, for a method to be scored on."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from flowbss.authoring.run import Run
from flowbss.blocks.sources.read_audio import ReadAudio
from flowbss.errors import FlowError, listing
from flowbss.experiments.corpora import corpus_files, is_corpus
from flowbss.experiments.source_files import channels_of, channels_per_source
from flowbss.values.signals import Signal

MIXTURE, REFERENCES = "mix*", "ref*"
DEEPEST = 4  # as Libri2Mix/wav8k/min/test lies in the folder that a user may give


class Recording(NamedTuple):
    """The files of a mixture and of its references. Several files are stacked as channels.

    With `images`, each file of references is one source at all its microphones. By default that
    is so where there are several, each with as many channels as the mixture.
    """

    name: str
    mixture: Sequence[str]
    references: Sequence[str]
    images: bool | None = None

    def channels_per_source(self) -> int:
        return channels_per_source(self.references, self.images, self.mixture)

    def read(self, run: Run) -> tuple[Signal, Signal]:
        """The mixture and the references."""
        mixture, references = (
            run.call(name, ReadAudio(path=list(files)), {})["out"]
            for name, files in (("mixture", self.mixture), ("references", self.references))
        )
        return mixture, references.relabelled(channels_per_source=self.channels_per_source())

    def sources(self) -> int | None:
        """How many references there are. A file that cannot be read will fail its own runs."""
        if self.images:
            return len(self.references)
        try:
            return sum(channels_of(self.references)) // self.channels_per_source()
        except FlowError:
            return None


def find_recordings(
    folders: Iterable[str | os.PathLike[str]],
    mixture: str | None = None,
    references: str | None = None,
) -> list[Recording]:
    """The recording in each folder, or all those of a folder that is laid out as a corpus.

    The patterns `mixture` and `references` pick files in the first case, and folders in the second.
    """
    paths = list(dict.fromkeys(Path(os.path.abspath(folder)) for folder in folders))
    if not paths:
        return []
    root = os.path.commonpath([path.parent for path in paths])
    return [
        recording
        for path in paths
        for recording in _within(
            path, path.relative_to(root).as_posix(), mixture or MIXTURE, references
        )
    ]


def _within(folder: Path, name: str, mixture: str, references: str | None) -> Iterator[Recording]:
    if not folder.exists():
        raise FlowError(
            f"there is no folder {folder}: give one for each recording, "
            "and part methods or values with commas, not spaces"
        )
    if not folder.is_dir():
        raise FlowError(f"{folder} is not a folder: give one folder for each recording")
    if _files(folder, mixture) or not is_corpus(folder, mixture):
        found = _matching(folder, mixture, "mixture")
        yield Recording(name, found, _matching(folder, references or REFERENCES, "references"))
        return
    for file, sources in corpus_files(folder, mixture, references):
        yield Recording(f"{name}/{file.name}", [str(file)], list(map(str, sources)), images=True)


def _files(folder: Path, pattern: str) -> list[str]:
    return [str(p) for p in sorted(folder.iterdir()) if p.match(pattern) and not p.is_dir()]


def _matching(folder: Path, pattern: str, role: str) -> list[str]:
    if files := _files(folder, pattern):
        return files
    if role == "mixture" and folder.match(pattern):
        raise FlowError(f"{folder} seems to be a corpus's mixtures: give the folder that holds it")
    for depth in range(1, DEEPEST + 1):
        below = [path for path in folder.glob("*/" * depth + "*") if path.match(pattern)]
        if corpora := sorted({path.parent for path in below if path.is_dir()}):
            raise FlowError(
                f"{folder} holds corpora further down: give one of {listing(corpora, 6)}"
            )
        if below:
            wildcard = folder.joinpath(*"*" * depth)
            raise FlowError(
                f"{folder} has no file `{pattern}`, but its subfolders do: give them, as {wildcard}"
            )
    raise FlowError(f"{folder} has no file `{pattern}`: name its {role} with --{role}")
