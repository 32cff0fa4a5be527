"""Corpora laid out as wsj0-2mix, WHAM!, WHAMR! and LibriMix are.

A folder such as `wav8k/min/tt` holds one for each kind of mixture (`mix`, `mix_both_reverb`) and
one for each source (`s1`, `s2_anechoic`). A recording has the same file name in all of them.
"""

import logging
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from flowbss.errors import FlowError, listing
from flowbss.io.audio.reading import AUDIO_SUFFIXES

# What a microphone would hear comes first: all the talkers, in the room, with the noise.
PREFERRED = (
    "mix_both_reverb",
    "mix_both",
    "mix_clean_reverb",
    "mix_both_anechoic",
    "mix_clean_anechoic",
    "mix_clean",
    "mix",
)
SOURCE = re.compile(r"s(\d+)(_.+)?")  # its number, and its condition


def is_corpus(folder: Path, mixture: str) -> bool:
    return bool(_subfolders(folder, mixture))


def corpus_files(
    folder: Path, mixture: str, references: str | None
) -> Iterator[tuple[Path, list[Path]]]:
    """Each mixture's file, with the file of each of its sources.

    The pattern `mixture` picks a folder, and after a slash some of its files: `mix_clean/44*`.
    """
    mixtures = _mixtures(folder, mixture)
    sources = _sources(mixtures, references)
    logging.getLogger("flowbss").info(
        "Scoring on %s against %s.", mixtures, listing(source.name for source in sources)
    )
    names = mixture.partition("/")[2] or "*"
    files = [
        file
        for file in sorted(mixtures.iterdir())
        if file.suffix.lower() in AUDIO_SUFFIXES
        and fnmatch(file.name, names)
        and file.name[0] != "."
    ]
    if not files:
        raise FlowError(f"{mixtures} holds no audio file `{names}`")
    for file in files:
        yield file, [source / file.name for source in sources]


def _subfolders(folder: Path, pattern: str) -> list[Path]:
    names = pattern.partition("/")[0]
    return [
        path for path in sorted(folder.iterdir()) if fnmatch(path.name, names) and path.is_dir()
    ]


def _mixtures(folder: Path, pattern: str) -> Path:
    found = {path.name: path for path in _subfolders(folder, pattern)}
    for name in PREFERRED if len(found) > 1 else found:
        if name in found:
            return found[name]
    raise FlowError(f"{folder} has the mixtures {listing(found)}: choose one with --mixture")


def _sources(mixtures: Path, pattern: str | None) -> list[Path]:
    """By default the sources as they are in those mixtures: `s1_reverb` for `mix_both_reverb`."""
    found = _subfolders(mixtures.parent, pattern or "*")
    numbered = {path: match for path in found if (match := SOURCE.fullmatch(path.name))}
    conditions = {match[2] or "" for match in numbered.values()}
    if pattern is None:
        if fitting := [each for each in conditions if mixtures.name.endswith(each)]:
            conditions = {max(fitting, key=len)}
        found = [path for path, match in numbered.items() if (match[2] or "") in conditions]
        if mixtures.name.startswith("mix_single"):  # the first talker alone, in noise
            found = [path for path in found if int(numbered[path][1]) == 1]
    if not found:
        raise FlowError(
            f"{mixtures.parent} has no folder `{pattern or 's1'}`: name the folders of its "
            "sources with --references"
        )
    if len(conditions) > 1:
        raise FlowError(
            f"{mixtures.parent} has each source more than once, in {listing(p.name for p in found)}"
            f": choose with --references, as in 's*{max(conditions)}'"
        )
    return sorted(found, key=lambda path: (len(path.name), path.name))
