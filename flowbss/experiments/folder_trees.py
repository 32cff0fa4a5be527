"""The recordings in a tree of folders, and where each one's sources go in a mirror of it."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from flowbss.errors import FlowError
from flowbss.experiments.rows import holds_rows
from flowbss.io.audio.reading import AUDIO_SUFFIXES

Skipped = defaultdict[str, list[Path]]  # by the reason


def mirrored(
    inputs: Sequence[Path], output: Path, pattern: str | None, skipped: Skipped
) -> dict[Path, Path]:
    """A folder inside `output` for each file among `inputs`, and each in the folders among them.

    In folders, it takes the files that match `pattern`, or by default those that are audio.
    What it passes over unasked is added to `skipped`.
    """
    files: list[Path] = []
    roots = []
    for given in inputs:
        path = Path(os.path.abspath(given))
        if not path.exists():
            raise FlowError(f"{given} does not exist")
        if path.is_dir() and output.is_dir() and path.samefile(output):
            raise FlowError(f"{given} is also the output folder: choose another with -o")
        found = list(_walk(path, output, pattern, skipped)) if path.is_dir() else [path]
        if not found:
            wanted = f"file `{pattern}`" if pattern else "audio file: choose others with --pattern"
            raise FlowError(f"{given} holds no {wanted}")
        files += found
        roots.append(path if path.is_dir() else path.parent)
    root = os.path.commonpath(roots)
    bare = {file: file.with_name(file.stem.rstrip(".") or file.name) for file in files}
    uses = Counter(str(name).casefold() for name in bare.values())
    return {  # talk.wav and talk.flac keep their suffixes, or they would share a folder
        file: output / (name if uses[str(name).casefold()] == 1 else file).relative_to(root)
        for file, name in bare.items()
    }


def _walk(folder: Path, output: Path, pattern: str | None, skipped: Skipped) -> Iterator[Path]:
    """Leaves out what is hidden, links to folders, and the output folders of earlier batches."""
    try:
        paths = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise FlowError(f"cannot read {folder}: {error.strerror}") from None
    for path in paths:
        if not path.is_dir():
            lower = Path(str(path).lower())  # recorders write their names in capitals
            if lower.match(pattern.lower()) if pattern else lower.suffix in AUDIO_SUFFIXES:
                yield path
            elif not pattern:
                skipped[f"{path.suffix or 'no suffix'} is not audio"].append(path)
        elif output.is_dir() and path.samefile(output):
            continue
        elif path.is_symlink() or holds_rows(path):
            skipped["a link" if path.is_symlink() else "earlier results"].append(path)
        else:
            yield from _walk(path, output, pattern, skipped)
