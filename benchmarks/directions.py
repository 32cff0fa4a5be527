"""How near `locate` comes to the talkers' true directions in simulated rooms.

    python benchmarks/directions.py [FOLDER OF DRY SPEECH] [--rooms 20] [--rt60 0.3]

Each room has its own size, talkers, directions and distances, and noise 30 dB down. `auto`
separates the talkers blindly, and is told only their number. Each of its outputs is paired with a
talker by `bss_eval`, so a good direction on the wrong output counts as wrong.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np

from flowbss import FlowWarning, Graph
from flowbss.blocks import AddNoise, BssEval, DrawFiles, Locate, Room
from flowbss.blocks.mixing.room import on_a_circle
from flowbss.values.directions import angles_between

VOICES = Path(__file__).resolve().parent.parent / "blocks/sources/voices"
SECONDS = 8
LEAST_GAP = 20  # degrees between two talkers

# The microphones about the array's middle, the number of talkers, and the azimuths that they take.
SETUPS = {
    "circle of 4, radius 5 cm": (0.05 * on_a_circle(np.arange(4) / 4), 2, (0, 360)),
    "circle of 6, radius 5 cm": (0.05 * on_a_circle(np.arange(6) / 6), 3, (0, 360)),
    "line of 4, 5 cm apart": (np.outer(np.arange(4) - 1.5, [0.05, 0, 0]), 2, (20, 160)),
    "pair, 10 cm apart": (np.outer([-1, 1], [0.05, 0, 0]), 2, (20, 160)),
}


def scene(folder: Path, setup: str, rt60: float, seed: int):
    """The mixture, the talkers' images, and their azimuths."""
    (offsets, count, span), rng = SETUPS[setup], np.random.default_rng(seed)
    size = rng.uniform((5, 5, 2.6), (8, 7, 3.4))
    middle = np.array([*(size[:2] * rng.uniform(0.45, 0.55, 2)), 1.2])
    azimuths = np.zeros(count)
    while angles_between(azimuths[:, None], azimuths)[np.triu_indices(count, 1)].min() < LEAST_GAP:
        azimuths = rng.uniform(*span, count)
    talkers = middle + rng.uniform(1, 2, (count, 1)) * on_a_circle(azimuths / 360)
    talkers[:, 2] += rng.uniform(0, 0.4, count)
    voices = DrawFiles(folder=str(folder), count=count, duration=SECONDS)(seed=seed)
    places = {"microphones": (middle + offsets).tolist(), "positions": talkers.tolist()}
    room = Room(size=size.tolist(), rt60=rt60, **places).all_outputs(voices)
    return AddNoise(snr=30)(room["mixture"], seed=seed), room["images"], azimuths


def errors(folder: Path, setup: str, rt60: float, seed: int) -> np.ndarray:
    """Each talker's, in degrees."""
    mixture, images, azimuths = scene(folder, setup, rt60, seed)
    sources = Graph.load("auto").set("sources", len(azimuths))(mixture)
    found = Locate(microphones=SETUPS[setup][0].tolist())(mixture, sources)["azimuth"]
    pairs = BssEval()(sources, images)
    missed = np.full(len(azimuths), 180.0)
    rows = pairs["reference"]
    missed[rows] = angles_between(found[pairs["estimate"]], azimuths[rows])
    return missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?", default=VOICES)
    parser.add_argument("--rooms", type=int, default=20, help="for each array")
    parser.add_argument("--rt60", type=float, default=0.3)
    options = parser.parse_args()
    warnings.simplefilter("ignore", FlowWarning)
    print("| array | talkers | within 5 degrees | median error | largest |\n|---|---|---|---|---|")
    for setup in SETUPS:
        seeds = range(options.rooms)
        found = np.concatenate([errors(options.folder, setup, options.rt60, n) for n in seeds])
        figures = f"{np.sum(found <= 5)} | {np.median(found):.1f} | {found.max():.1f}"
        print(f"| {setup} | {len(found)} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
