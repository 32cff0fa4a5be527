"""What a fault in the last third of a recording costs, in dB of SDR.

    python benchmarks/faults.py [--method auto] [--seconds 12] [--scenes FOLDER [NAME ...]]

"healthy" is the change in SDR over the part before the fault, against the same scene without one.
"after" is the SDR gain over microphone 0, as it should have been, from the fault to the end.
"""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scenes

import flowbss
from flowbss import Signal

Damage = Callable[[np.ndarray, int, int], None]  # samples, changed in place; the start; the rate


def silence(samples: np.ndarray, at: int, rate: int) -> None:
    samples[-1, at:] = 0


def hiss(samples: np.ndarray, at: int, rate: int) -> None:
    samples[-1, at:] = np.random.default_rng(0).normal(0, samples[-1].std(), len(samples[0, at:]))


def tripled(samples: np.ndarray, at: int, rate: int) -> None:
    samples[-1, at:] *= 3


def knock(samples: np.ndarray, at: int, rate: int) -> None:
    times = np.arange(rate // 4) / rate
    thump = np.sin(2 * np.pi * 90 * times) + np.random.default_rng(0).normal(0, 0.5, len(times))
    samples[-1, at : at + len(times)] += 30 * samples[-1].std() * thump * np.exp(-times / 0.03)


def first_dies(samples: np.ndarray, at: int, rate: int) -> None:
    samples[0, at:] = 0


def clipping(samples: np.ndarray, at: int, rate: int) -> None:
    """0.5% of all the samples, from start to end."""
    rail = np.quantile(np.abs(samples), 0.995)
    samples.clip(-rail, rail, out=samples)


def none(samples: np.ndarray, at: int, rate: int) -> None:
    pass


DAMAGES: list[Damage] = [none, silence, hiss, tripled, knock, first_dies, clipping]


def during(scene: scenes.Scene, estimate: np.ndarray, part: slice) -> float:
    """The SDR gain over `part`, for the sources that sound there."""
    references = scene.references.data[:, part]
    sounding = references.std(axis=1) > 0.1 * scene.references.data.std(axis=1)
    mixture = scene.mixture.data[:, part]
    cut = (Signal(x, scene.mixture.rate) for x in (mixture, references[sounding]))
    return scenes.Scene(scene.group, *cut).gains(estimate[:, part])["sdr_gain"]


def outcome(scene: scenes.Scene, damage: Damage, method: str) -> tuple[float, float, bool]:
    """The gains before and after the fault, and whether one was named."""
    samples, rate = scene.mixture.data.copy(), round(scene.mixture.rate)
    at = 2 * scene.mixture.length // 3 + 123
    damage(samples, at, rate)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = flowbss.separate(samples, rate, method=method, sources=scene.references.channels)
    named = any("`mend`" in str(warning.message) for warning in caught)
    return during(scene, found, slice(at - rate)), during(scene, found, slice(at, None)), named


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seconds", type=float, default=12, help="of the scenes that it makes")
    parser.add_argument("--scenes", nargs="+", help="a folder of scenes, and which to take")
    parser.add_argument("--faults", nargs="+", default=[each.__name__ for each in DAMAGES])
    arguments = parser.parse_args()
    sizes = ((2, 2), (3, 3), (2, 4))
    chosen = (scenes.made(*size, arguments.seconds, seed=n) for n, size in enumerate(sizes))
    if arguments.scenes:
        chosen = scenes.in_folder(Path(arguments.scenes[0]), arguments.scenes[1:])
    costs = defaultdict(list)
    print(f"{'scene':<6} {'fault':<11} healthy  after  named")
    for scene in chosen:
        for damage in (each for each in DAMAGES if each.__name__ in ["none", *arguments.faults]):
            before, after, named = outcome(scene, damage, arguments.method)
            if damage is none:
                clean = before
            costs[name := damage.__name__].append(before - clean)
            row = f"{before - clean:+7.1f} {after:6.1f}  {'yes' if named else 'no'}"
            print(f"{scene.group:<6} {name:<11} {row}", flush=True)
    for name, each in costs.items():
        print(f"{name:<11} mean {np.mean(each):+.1f}  worst {min(each):+.1f}")


if __name__ == "__main__":
    main()
