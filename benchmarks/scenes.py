"""Scenes for the benchmarks: made from the shipped voices, or read from folders."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flowbss import Signal
from flowbss.blocks import (
    AddNoise,
    BssEval,
    Conversation,
    DemoSpeech,
    DiffuseRoom,
    ReadActivity,
    ReadAudio,
    Resample,
)
from flowbss.numerics.assignment import best_pairs
from flowbss.values.activity import Activity


class Scene(NamedTuple):
    group: str
    mixture: Signal
    references: Signal  # each source as microphone 0 hears it
    turns: Activity | None = None
    turns_file: Path | None = None

    def gains(self, estimate: np.ndarray) -> dict[str, float]:
        """`sdr_gain` and `si_sdr_gain` in dB; 0 for an estimate that is not finite."""
        if not np.isfinite(estimate).all():
            return {"sdr_gain": 0, "si_sdr_gain": 0}
        return BssEval()(Signal(estimate, self.mixture.rate), self.references, self.mixture).means


def paired(ratios: np.ndarray) -> np.ndarray:
    """Each talker's figure in a track of their own, from (talkers, tracks and then a microphone).

    A talker who is left without a track has the microphone's.
    """
    figures, (rows, columns) = ratios[:, -1].copy(), best_pairs(ratios[:, :-1])
    figures[rows] = ratios[rows, columns]
    return figures


def talkers(count: int, seconds: float, rate: int, seed: int = 0) -> Signal:
    """Any number of talkers for any time: the five voices, cut and shuffled, some sped up."""
    rng, voices = np.random.default_rng(seed), DemoSpeech(count=5, rate=rate)()
    length, tracks = round(seconds * rate), []
    for n in range(count):
        voice = voices.with_data(voices.data[[n % 5]])
        samples = Resample(rate=round(rate * 0.85 ** (n // 5)))(voice).data[0]
        starts = rng.integers(0, len(samples) - 3 * rate, int(seconds // 3) + 1)
        tracks.append(np.concatenate([samples[start : start + 3 * rate] for start in starts]))
    return Signal(np.array(tracks)[:, :length], rate)


def made(
    sources: int,
    microphones: int,
    seconds: float,
    rate: int = 16_000,
    rt60: float = 0.25,
    seed: int = 0,
) -> Scene:
    room = DiffuseRoom(rt60=rt60, microphones=microphones)
    mixed = room.all_outputs(talkers(sources, seconds, rate, seed), seed=seed)
    mixture = AddNoise(snr=50)(mixed["mixture"], seed=seed)
    return Scene(f"{sources}x{microphones}", mixture, mixed["images"].at(0))


def conversation(count: int, microphones: int, seconds: float, seed: int = 0) -> Scene:
    """Talkers who take turns at an array of up to 28 cm, with noise 20 dB under them."""
    voices, spacing = talkers(count, 60, 16_000, seed), 0.15 if microphones == 2 else 0.04
    talk = Conversation(duration=seconds).all_outputs(voices, seed=seed)
    room = DiffuseRoom(microphones=microphones, spacing=spacing)
    mixed = room.all_outputs(talk["sources"], seed=seed)
    mixture = AddNoise(snr=20)(mixed["mixture"], seed=seed)
    group = "stereo" if microphones == 2 else "meeting"
    return Scene(group, mixture, mixed["images"].at(0), talk["activity"])


def own() -> Iterator[Scene]:
    for seed, rt60 in enumerate((0.2, 0.35, 0.5)):
        for sources, microphones in ((2, 2), (3, 3), (4, 4), (2, 4)):
            yield made(sources, microphones, 12, rt60=rt60, seed=seed)


def own_conversations() -> Iterator[Scene]:
    for seed, (count, microphones) in enumerate(((2, 2), (3, 2), (2, 4), (4, 4), (4, 8))):
        yield conversation(count, microphones, 45, seed)


def at(folder: Path) -> Scene:
    """The folder has `mix.wav`, a channel a microphone, and `refs.wav`, a channel a source.

    It may also have the true turns in `turns.rttm`, and a `group` in `scene.json`.
    """
    mixture, references = (ReadAudio(path=folder / name)() for name in ("mix.wav", "refs.wav"))
    facts, rttm = folder / "scene.json", folder / "turns.rttm"
    group = json.loads(facts.read_bytes()).get("group") if facts.exists() else None
    turns = (ReadActivity(path=rttm)(mixture), rttm) if rttm.exists() else ()
    return Scene(group or f"{references.channels}x{mixture.channels}", mixture, references, *turns)


def in_folder(folder: Path, names: Sequence[str] = ()) -> Iterator[Scene]:
    """The scenes in its subfolders, or in those of these `names`."""
    found = (path.parent for path in sorted(folder.glob("*/mix.wav")))
    return map(at, [folder / name for name in names] or found)
