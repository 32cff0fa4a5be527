"""A learned demixer, and its file. docs/long-recordings.md states the format.

Files of every version must go on loading: add to the format, and never change what a key means.
"""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from flowbss.errors import FlowError
from flowbss.numerics import Array
from flowbss.numerics.memory import require_memory
from flowbss.numerics.stft import Framing, Window
from flowbss.values.filters import as_filters
from flowbss.values.systems import Chain, FirMatrix, LinearSystem, Matrix

FORMAT = "flowbss demixer"
VERSION = 1


@dataclass(frozen=True)
class LinearDemixer:
    """The `system` that gives the sources of a recording at `rate` whose means are removed.

    Each source is given at `microphones` neighbouring outputs, or with 0 at no microphone. With
    `tracks`, output n is microphone n's own voice. `files` names those that it was learned from,
    in their order and without suffixes. With `cleans`, output n is channel n, under its own name.
    """

    system: Chain
    rate: float
    microphones: int = 0
    tracks: bool = False
    files: tuple[str, ...] = ()
    cleans: bool = False

    def save(self, path: Path) -> None:
        entries: dict[str, Any] = {
            "format": FORMAT,
            "version": VERSION,
            "rate": float(self.rate),
            "channels": self.system.inputs,
            "microphones": self.microphones,
            "tracks": self.tracks,
            "files": np.array(self.files, str),
            "cleans": self.cleans,
            "steps": len(self.system.steps),
        }
        for number, step in enumerate(self.system.steps):
            entries |= {f"step_{number}_{key}": value for key, value in _entries(step).items()}
        try:
            with open(path, "wb") as file:  # given a name, NumPy would add a suffix to it
                np.savez(file, **entries)
        except OSError as error:
            raise FlowError(f"could not write the demixer: {error.strerror}") from None

    @classmethod
    def load(cls, path: Path) -> "LinearDemixer":
        try:
            with zipfile.ZipFile(path) as archive:
                require_memory(sum(entry.file_size for entry in archive.infolist()), str(path))
            with np.load(path, allow_pickle=False) as entries:
                return _demixer(entries, path)
        except FlowError:
            raise
        except Exception as error:  # zipfile, zlib and NumPy each report damage in many ways
            cause = str(error).strip("'")  # a KeyError quotes its text
            raise FlowError(
                f"{path} is not a demixer, or is damaged ({cause}): "
                "make one with `flowbss separate --save-demixer`"
            ) from None


def _entries(step: LinearSystem) -> dict[str, Any]:
    if not isinstance(step, Matrix):  # such as a feedback network
        filters = as_filters(step)
        return {"kind": "filters", "weights": filters.taps, "delay": filters.delay}
    if step.framing is None or step.weights.ndim == 2:
        return {"kind": "matrix", "weights": step.weights}
    framing = {key: getattr(step.framing, key) for key in ("size", "hop", "window")}
    return {"kind": "bins", "weights": step.weights, **framing}


def _demixer(entries: Mapping[str, Array], path: Path) -> LinearDemixer:
    _require(str(entries["format"]) == FORMAT, "it holds something else")
    if (version := int(entries["version"])) > VERSION:
        raise FlowError(
            f"{path} is a demixer of version {version}, and this flowbss reads up to {VERSION}: "
            "upgrade it"
        )
    channels = inputs = int(entries["channels"])
    steps = tuple(_step(entries, f"step_{number}_") for number in range(int(entries["steps"])))
    for step in steps:
        _require(step.shape[1] == channels, "its steps do not fit together")
        channels = step.shape[0]
    rate, microphones = float(entries["rate"]), int(entries["microphones"])
    tracks, cleans = bool(entries["tracks"]), bool(entries.get("cleans", False))
    _require(0 < rate < np.inf and bool(steps), "it has no rate or no steps")
    fits = microphones >= 0 and channels % max(microphones, 1) == 0
    fits = fits and (channels == inputs or not (tracks or cleans))
    _require(fits, "its outputs do not fit its microphones")
    files = tuple(map(str, entries.get("files", ())))
    return LinearDemixer(Chain(inputs, steps=steps), rate, microphones, tracks, files, cleans)


def _step(entries: Mapping[str, Array], prefix: str) -> LinearSystem:
    kind, weights = str(entries[prefix + "kind"]), entries[prefix + "weights"]
    numbers = weights.dtype.kind in ("fc" if kind == "bins" else "f")
    _require(numbers and weights.size > 0 and np.isfinite(weights).all(), "weights are not numbers")
    _require(weights.ndim == (2 if kind == "matrix" else 3), f"weights are shaped {weights.shape}")
    if kind == "matrix":
        return Matrix(weights)
    if kind == "filters":
        _require(
            0 <= (delay := int(entries[prefix + "delay"])) < weights.shape[2],
            f"a bad delay, {delay}",
        )
        return FirMatrix(weights, delay)
    _require(kind == "bins", f"no step is of the kind {kind!r}")
    window: Any = str(entries[prefix + "window"])
    framing = Framing(int(entries[prefix + "size"]), int(entries[prefix + "hop"]), window)
    _require(
        framing.bins == len(weights)
        and 0 < framing.hop <= framing.size
        and window in get_args(Window)
        and framing.coverage.min() > 0,
        "its frames do not fit its weights",
    )
    return Matrix(weights, framing)


def _require(condition: bool | np.bool_, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
