"""Whether `auto` has a cliff: its SDR beside that of `fast`, as the scene changes step by step.

    python benchmarks/placements.py [lead] [spacing] [paths] [--speech FOLDER]

`lead` makes each of two talkers louder at their own microphone. `spacing` moves two microphones
apart. Both are run with talkers who speak at once, and who take turns. In `paths`, two talkers walk
while they speak, and the mixture's own SDR is given too. Each track is scored against its talker at
the microphone that it fits best.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rooms
from scenes import paired

import flowbss
from flowbss import Signal
from flowbss.blocks import AddNoise, Conversation, DemoSpeech, DiffuseRoom
from flowbss.blocks.metrics.bss_eval import all_ratios

Scenes = Iterator[tuple[str, np.ndarray]]  # a label, and images (talkers, microphones, samples)

PATHS = {  # each talker's first and last angle
    "apart": [(20, 70), (110, 160)],
    "meet": [(30, 85), (150, 95)],
    "one passes": [(40, 140), (90, 90)],
    "cross": [(50, 130), (130, 50)],
}


def styles(voices: Signal) -> Iterator[tuple[str, Signal]]:
    yield "at once", voices
    yield "in turns", Conversation(duration=20)(voices)


def lead(voices: Signal) -> Scenes:
    for style, dry in styles(voices):
        heard = DiffuseRoom().all_outputs(dry)["images"].data
        for decibels in range(16):
            gains = 10 ** (decibels * (np.eye(2) - 1) / 20)
            yield f"{style}, {decibels} dB", heard * gains[..., None]


def spacing(voices: Signal) -> Scenes:
    seats = [rooms.path(55, 55, 1.4), rooms.path(120, 120, 1.5)]
    for style, dry in styles(voices):
        yield f"{style}, XY", rooms.images(dry.data, seats, rooms.ring(2, 0.005), 0.3, xy=True)
        for metres in (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2):
            yield f"{style}, {metres} m", rooms.images(dry.data, seats, rooms.ring(2, metres), 0.3)


def paths(voices: Signal) -> Scenes:
    for array, rt60 in (rooms.ring(2, 0.15), 0.35), (rooms.ring(4, 0.1), 0.5):
        for name, (near, far) in PATHS.items():
            walks = [rooms.path(*near, 1.0), rooms.path(*far, 1.5)]
            label = f"{name}, {array.shape[1]} microphones, RT60 {rt60} s"
            yield label, rooms.images(voices.data, walks, array, rt60)


def sdr(tracks: np.ndarray, images: np.ndarray) -> float:
    """The talkers' mean. One without a track has the first microphone."""
    estimates = np.vstack([tracks, images[:, 0].sum(axis=0)]) + 1e-12
    ratios = np.max([all_ratios(at, estimates, 512)["sdr"] for at in images.swapaxes(0, 1)], axis=0)
    return float(paired(ratios).mean())


def main() -> None:
    sweeps = {"lead": lead, "spacing": spacing, "paths": paths}
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("sweeps", nargs="*", default=list(sweeps))
    parser.add_argument("--speech", type=Path, help="a folder with a file of dry speech a talker")
    given = parser.parse_args()
    files = given.speech and sorted(map(str, given.speech.iterdir()))[:2]
    voices = DemoSpeech(count=2, files=files, rate=rooms.RATE, duration=12)()
    warnings.simplefilter("ignore")
    for name in given.sweeps:
        for label, images in sweeps[name](voices):
            mixture = AddNoise(snr=40)(Signal(images.sum(axis=0), rooms.RATE)).data
            auto = flowbss.separate(mixture, rooms.RATE)
            fast = flowbss.separate(mixture, rooms.RATE, method="fast", sources=2)
            figures = {"mixture": mixture[[0, 0]], "fast": fast, "auto": auto}
            row = "  ".join(f"{key} {sdr(found, images):5.1f}" for key, found in figures.items())
            print(f"{name:8}{label:40}{row} dB, {len(auto)} tracks", flush=True)


if __name__ == "__main__":
    main()
