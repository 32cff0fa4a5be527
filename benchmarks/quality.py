"""Mean SDR gain by group of scenes, for our methods and the peers'.

    python benchmarks/quality.py auto fast fdica:ssspy:8192 [--scenes FOLDER]

A peer is `method:library:fft_size`, and runs 100 iterations with a Hann window at 75% overlap.
"""

import argparse
import time
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import scenes
from peers import SEPARATORS

import flowbss
from flowbss.blocks import Stft


def separate(system: str, scene: scenes.Scene) -> np.ndarray:
    mixture, count = scene.mixture, scene.references.channels
    if ":" not in system:
        return flowbss.separate(mixture.data, mixture.rate, method=system, sources=count)
    method, library, size = system.split(":")
    spectrogram = Stft(size=int(size))(mixture)
    try:
        found = SEPARATORS[method][library](spectrogram.data * int(size) ** 0.5, 100)
    except np.linalg.LinAlgError:
        return np.full_like(mixture.data, np.nan)
    return spectrogram.framing.synthesise(found, mixture.length)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="+")
    parser.add_argument("--scenes", type=Path, help="subfolders with mix.wav and refs.wav")
    arguments = parser.parse_args()
    chosen = scenes.in_folder(arguments.scenes) if arguments.scenes else scenes.own()
    determined = [scene for scene in chosen if scene.references.channels <= scene.mixture.channels]
    warnings.simplefilter("ignore")
    for system in arguments.systems:
        gains, seconds = defaultdict(list), 0.0
        for scene in determined:
            start = time.perf_counter()
            estimate = separate(system, scene)
            seconds += time.perf_counter() - start
            gains[scene.group].append(scene.gains(estimate)["sdr_gain"])
        everything = np.concatenate(list(gains.values()))
        groups = "  ".join(f"{name} {np.mean(gains[name]):.1f}" for name in sorted(gains))
        overall = f"mean {everything.mean():.1f}  worst {everything.min():.1f}  {seconds:.0f} s"
        print(f"{system:<28} {groups}  {overall}", flush=True)


if __name__ == "__main__":
    main()
