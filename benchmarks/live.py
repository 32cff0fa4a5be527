"""What the method `online` and the block `synchronise` achieve, and what they cost.

    python benchmarks/live.py [speed] [memory] [move] [sync] [--scenes FOLDER]

With no name, all four run, on the shipped voices in a simulated room. `--scenes` scores `online`
from 5 s on, in each folder with a mix.wav, a refs.wav and a scene.json of the group "2x2".
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import psutil
import soxr

import flowbss
from flowbss import Graph, Signal
from flowbss.blocks import BssEval, DemoSpeech, DiffuseRoom, ReadAudio, Synchronise
from flowbss.numerics import Array

RATE = 16_000
CHUNK = 256


def voices(count: int, seconds: int) -> Signal:
    """The shipped voices, at another speed each time round, so that no stretch repeats."""
    speeds = np.random.default_rng(0).uniform(0.85, 1.15, (count, seconds // 8 + 1))
    tracks = [
        np.concatenate([soxr.resample(clip, speed * RATE, RATE) for speed in row])[: seconds * RATE]
        for clip, row in zip(DemoSpeech(count=count)().data, speeds, strict=True)
    ]
    return Signal(np.array(tracks), RATE)


def images(sources: Array, seed: int = 0, **room: object) -> Array:
    return DiffuseRoom(**room).all_outputs(Signal(sources, RATE), seed=seed)["images"].data


def sdr_gain(found: Array, truth: Array, mixture: Array, start: float, stop: float = 1e6) -> float:
    span = slice(round(start * RATE), round(stop * RATE))
    estimate, reference, heard = (Signal(x[:, span], RATE) for x in (found, truth, mixture))
    return BssEval()(estimate, reference, mixture=heard).means["sdr_gain"]


def online(mixture: Array, **params: float) -> Array:
    return flowbss.separate(mixture, RATE, method="online", **params)


def speed() -> None:
    print(f"channels  processor time, % of real time  longest push of {CHUNK} samples, ms")
    for channels in (2, 4):
        mixture = images(voices(channels, 60).data).sum(axis=0)
        stream = Graph.load("online").stream(RATE)
        stream.push(mixture[:, :0])
        marks = [time.process_time()]
        for start in range(0, mixture.shape[1], CHUNK):
            stream.push(mixture[:, start : start + CHUNK])
            marks.append(time.process_time())
        share, longest = (marks[-1] - marks[0]) / 60, np.diff(marks).max()
        print(f"{channels:8}  {100 * share:30.1f}  {1000 * longest:31.0f}")


def memory() -> None:
    mixture, stream = images(voices(2, 60).data).sum(axis=0), Graph.load("online").stream(RATE)
    for minute in range(1, 61):
        for chunk in np.split(mixture, 60, axis=1):
            stream.push(chunk)
        if minute in (1, 10, 60):
            print(f"after {minute} min: {psutil.Process().memory_info().rss / 1e6:.0f} MB")


def move() -> None:
    """At 12 s one of two talkers jumps to another place, with other echoes."""
    dry, rows = voices(2, 20).data, []
    moved = np.arange(dry.shape[1]) >= 12 * RATE
    for seed, angle in enumerate((-10, 10, 25, 45, 60, 80)):
        room = {"seed": seed, "angles": [-45, 35, angle], "microphones": 2}
        pairs = []
        for there in (moved, np.ones_like(moved)):
            parts = images(np.array([dry[0], dry[1] * ~there, dry[1] * there]), **room)
            mixture, truth = parts.sum(axis=0), np.array([parts[0, 0], parts[1:, 0].sum(axis=0)])
            pairs.append((online(mixture), truth, mixture))
        rows.append([[sdr_gain(*pair, t, t + 3) for t in (9, 14, 17)] for pair in pairs])
    print("SDR gain, dB      before  2 to 5 s after  5 to 8 s after")
    for name, gains in zip(("a talker moves", "always there"), np.mean(rows, axis=0), strict=True):
        print(f"{name:16}{gains[0]:8.1f}{gains[1]:16.1f}{gains[2]:16.1f}")


def sync() -> None:
    """Two files of 60 s from recorders 1 m apart. The second is 3 s late and 80 ppm fast."""
    parts = images(voices(2, 63).data, spacing=1)
    mixture, shared = parts.sum(axis=0), slice(3 * RATE, 60 * RATE)
    late = soxr.resample(mixture[1, 3 * RATE :], RATE, RATE * (1 + 80e-6), "VHQ")[: 60 * RATE]
    files = [Signal(mixture[0, : 60 * RATE], RATE), Signal(late, RATE)]
    with warnings.catch_warnings(action="ignore"):
        joined, clocks = Synchronise().all_outputs(files).values()
    print(clocks)
    for name, recording in {
        "one clock": mixture[:, shared],
        "synchronised": joined.data,
        "offset removed, drift left": np.array([mixture[0, shared], late[: 57 * RATE]]),
    }.items():
        found = flowbss.separate(recording, RATE)
        gain = sdr_gain(found, parts[:, 0, shared], recording, 0, 56)
        print(f"{name}: {gain:.1f} dB SDR gain")


def scenes(folder: Path) -> None:
    chosen = [
        [ReadAudio(path=str(path.with_name(name)))().data for name in ("refs.wav", "mix.wav")]
        for path in sorted(folder.glob("*/scene.json"))
        if json.loads(path.read_text())["group"] == "2x2"
    ]
    for latency in (256, 128, 64, 32, 16):
        gains = [sdr_gain(online(mix, latency_ms=latency), refs, mix, 5) for refs, mix in chosen]
        print(f"{latency:3} ms: mean {np.mean(gains):.1f} dB SDR gain, worst {min(gains):.1f}")


def main() -> None:
    known = {part.__name__: part for part in (speed, memory, move, sync)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(known))
    parser.add_argument("--scenes", type=Path)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(known):
        parser.error(f"there is no part {unknown.pop()}")
    if arguments.scenes:
        scenes(arguments.scenes)
    for name in arguments.parts or ([] if arguments.scenes else known):
        known[name]()


if __name__ == "__main__":
    main()
