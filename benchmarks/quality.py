"""SDR gain, scenes counted right and diarisation error, by group of scenes.

    python benchmarks/quality.py auto --conversations
    python benchmarks/quality.py auto --scenes FOLDER
    python benchmarks/quality.py auto fast fdica:ssspy:8192 --told --determined

A system is one of our methods, or a peer as `method:library:fft_size`. A peer runs 100 iterations
with a Hann window at 75% overlap. No system is told the number of talkers without `--told`, and a
peer never is. A talker who gets no track gains 0 dB. The diarisation error has no collar, and is
given where a scene has true turns and the system finds some.
"""

import argparse
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scenes
from peers import SEPARATORS

import flowbss
from flowbss.blocks import DiarisationError, Stft
from flowbss.blocks.metrics.bss_eval import all_ratios
from flowbss.values.activity import Activity


class Score(NamedTuple):
    group: str
    sdr_gain: float
    counted: bool
    der: float | None
    seconds: float


def separate(system: str, scene: scenes.Scene, told: bool) -> tuple[np.ndarray, Activity | None]:
    """The tracks (count, samples), and their turns if the system gives any."""
    mixture = scene.mixture
    if ":" not in system:
        count = scene.references.channels if told else None
        result = flowbss.separate_array(mixture.data, mixture.rate, method=system, sources=count)
        return result["sources"].data, result.get("activity")
    method, library, size = system.split(":")
    spectrogram = Stft(size=int(size))(mixture)
    try:
        found = SEPARATORS[method][library](spectrogram.data * int(size) ** 0.5, 100)
    except np.linalg.LinAlgError:
        return np.full_like(mixture.data, np.nan), None
    return spectrogram.framing.synthesise(found, mixture.length), None


def sdr_gain(tracks: np.ndarray, scene: scenes.Scene) -> float:
    """The talkers' mean over microphone 0, or 0 if the tracks are not finite."""
    if not np.isfinite(tracks).all():
        return 0
    estimates = np.vstack([tracks, scene.mixture.data[0]]) + 1e-12
    ratios = all_ratios(scene.references.data, estimates, 512)["sdr"]
    return float(np.mean(scenes.paired(ratios) - ratios[:, -1]))


def score(system: str, scene: scenes.Scene, told: bool) -> Score:
    start = time.perf_counter()
    tracks, turns = separate(system, scene, told)
    seconds = time.perf_counter() - start
    der = DiarisationError()(turns, scene.turns).means["der"] if turns and scene.turns else None
    counted = len(tracks) == scene.references.channels
    return Score(scene.group, sdr_gain(tracks, scene), counted, der, seconds)


def summary(label: str, scores: Sequence[Score]) -> str:
    gains, errors = [s.sdr_gain for s in scores], [s.der for s in scores if s.der is not None]
    return (
        f"  {label:<14} SDR gain {np.mean(gains):5.1f} dB, worst {min(gains):5.1f}"
        f"  counted {sum(s.counted for s in scores):2} of {len(scores):2}"
        f"  {sum(s.seconds for s in scores):4.0f} s"
    ) + (f"  diarisation error {np.mean(errors):4.1f}%" if errors else "")


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("systems", nargs="+")
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--scenes",
        type=Path,
        help="subfolders with mix.wav and refs.wav, and optionally turns.rttm and scene.json",
    )
    which.add_argument("--conversations", action="store_true", help="own talkers who take turns")
    parser.add_argument("--told", action="store_true", help="give our methods the true count")
    parser.add_argument(
        "--determined", action="store_true", help="skip scenes with more talkers than microphones"
    )
    given = parser.parse_args()
    own = scenes.own_conversations if given.conversations else scenes.own
    chosen = list(scenes.in_folder(given.scenes) if given.scenes else own())
    if given.determined:
        chosen = [s for s in chosen if s.references.channels <= s.mixture.channels]
    if not chosen:
        parser.error("there is no scene to score")
    warnings.simplefilter("ignore")
    for system in given.systems:
        print(system, flush=True)
        scores = [score(system, scene, given.told) for scene in chosen]
        for group in sorted({s.group for s in scores}):
            print(summary(group, [s for s in scores if s.group == group]))
        print(summary("all", scores), flush=True)


if __name__ == "__main__":
    main()
