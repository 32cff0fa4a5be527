"""What the method `online` and the block `synchronise` achieve, and what they cost.

    python benchmarks/live.py [speed] [memory] [move] [sync] [--scenes FOLDER] [--field FOLDER]
    python benchmarks/live.py --sync-minutes 10
    python benchmarks/live.py --speech FOLDER --rooms FILE.npz...

With no name, all four run, on the shipped voices in a simulated room. `--scenes` scores `online`
from 5 s on, in each folder with a mix.wav, a refs.wav and a scene.json of the group "2x2".
`--field` does so, told the count, for the groups in FIELD with no more talkers than microphones.
`--speech` runs `move` on a folder of FLAC files, in rooms whose `ir` is (places, microphones,
taps). All are at 16 kHz.
"""

import argparse
import json
import time
import warnings
from collections.abc import Iterable, Iterator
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
FIELD = "meeting", "stereo", "swaying", "walking"
MOVE_AT, MOVE_END = 12, 20  # seconds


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
    print(f"channels  talkers  processor time, % of real time  longest push of {CHUNK} samples, ms")
    for channels, talkers in ((2, 2), (4, 4), (8, 4)):
        mixture = images(voices(talkers, 60).data, microphones=channels).sum(axis=0)
        stream = Graph.load("online").set("sources", talkers).stream(RATE)
        stream.push(mixture[:, :0])
        marks = [time.process_time()]
        for start in range(0, mixture.shape[1], CHUNK):
            stream.push(mixture[:, start : start + CHUNK])
            marks.append(time.process_time())
        share, longest = (marks[-1] - marks[0]) / 60, np.diff(marks).max()
        print(f"{channels:8}  {talkers:7}  {100 * share:30.1f}  {1000 * longest:31.0f}")


def memory() -> None:
    mixture, stream = images(voices(2, 60).data).sum(axis=0), Graph.load("online").stream(RATE)
    for minute in range(1, 61):
        for chunk in np.split(mixture, 60, axis=1):
            stream.push(chunk)
        if minute in (1, 10, 60):
            print(f"after {minute} min: {psutil.Process().memory_info().rss / 1e6:.0f} MB")


def move() -> None:
    dry = before_and_after(voices(2, MOVE_END).data)
    angles = (-10, 10, 25, 45, 60, 80)
    follow(
        [images(part, seed, angles=[-45, 35, angle], microphones=2) for part in dry]
        for seed, angle in enumerate(angles)
    )


def real_moves(speech: Path, rooms: list[Path]) -> None:
    """Twelve moves in each room, among places at least a sixth of its list apart."""
    from scipy.signal import fftconvolve  # not at the top, where `memory` would count it

    rng, clips = np.random.default_rng(0), sorted(speech.glob("*.flac"))

    def trial(responses: Array) -> list[Array]:
        count, microphones, _ = responses.shape
        places = rng.choice(np.arange(0, count, max(count // 6, 1)), 3, replace=False)
        paths = responses[places][:, [0, min(3, microphones - 1)]]
        paths /= np.linalg.norm(paths[:, :1], axis=2, keepdims=True)
        pair = [ReadAudio(path=clip)().data[0] for clip in rng.choice(clips, 2, replace=False)]
        dry = np.array([np.resize(without_pauses(clip), MOVE_END * RATE) for clip in pair])
        return [
            fftconvolve(part[:, None], paths, axes=2)[..., : MOVE_END * RATE]
            for part in before_and_after(dry)
        ]

    follow(trial(np.load(room)["ir"]) for room in rooms for _ in range(12))


def without_pauses(clip: Array) -> Array:
    """At unit level, less its silent half seconds: the SDR of a silent talker means nothing."""
    halves = clip[: len(clip) // (RATE // 2) * (RATE // 2)].reshape(-1, RATE // 2) / clip.std()
    return np.asarray(halves[halves.std(axis=1) > 0.1].ravel())


def before_and_after(dry: Array) -> list[Array]:
    """What three places send if talker 1 jumps from the second to the third, or starts there."""
    moved = np.arange(dry.shape[1]) >= MOVE_AT * RATE
    return [np.array([dry[0], dry[1] * ~there, dry[1] * there]) for there in (moved, moved | True)]


def follow(trials: Iterable[list[Array]]) -> None:
    """Score the images (places, microphones, samples) of each trial's `before_and_after`."""
    rows, swaps = [], 0
    for trial in trials:
        moves, stays = ((np.array([a[0], b[0] + c[0]]), a + b + c) for a, b, c in trial)
        late = np.pad(online(stays[1][:, MOVE_AT * RATE :]), ((0, 0), (MOVE_AT * RATE, 0)))
        runs = [(online(moves[1]), *moves), (online(stays[1]), *stays), (late, *stays)]
        rows.append(
            [[sdr_gain(*run, MOVE_AT + t, MOVE_AT + t + 3) for t in (2, 5)] for run in runs]
        )
        spans = (slice(t * RATE, (t + 3) * RATE) for t in (MOVE_AT - 3, MOVE_AT + 5))
        swaps += len({np.argmax(runs[0][0][:, span] @ moves[0][0, span]) for span in spans}) - 1
    gains = np.array(rows)
    print("SDR gain, dB    2 to 5 s after  5 to 8 s after")
    for name, row in zip(
        ("a talker moves", "always there", "started then"), gains.mean(axis=0), strict=True
    ):
        print(f"{name:16}{row[0]:14.1f}{row[1]:16.1f}")
    short = gains[:, 1, 1] - gains[:, 0, 1]
    print(f"of {len(rows)} moves, {np.sum(short < 2)} are within 2 dB from 5 s on", end="; ")
    print(f"the worst is {short.max():.1f} dB short; {swaps} swapped outputs")


def sync(seconds: int = 60) -> None:
    """Two files from recorders 1 m apart. The second is 3 s late and 80 ppm fast, and may slip."""
    parts = images(voices(2, seconds).data, spacing=1)
    mixture, middle = parts.sum(axis=0), (seconds - 3) * RATE // 2
    truth, (first, late) = parts[:, 0], mixture[:, 3 * RATE :]

    def show(name: str, recording: Array, start: int = 3 * RATE) -> None:
        found, shared = flowbss.separate(recording, RATE), truth[:, start:]
        spans = [(t, t + 55) for t in range(0, seconds - 59, 60)]
        gain = np.mean([sdr_gain(found, shared, recording, *span) for span in spans])
        print(f"{name}: {gain:.1f} dB SDR gain", flush=True)

    def fast(samples: Array, ppm: float) -> Array:
        return np.asarray(soxr.resample(samples, RATE, RATE * (1 + ppm * 1e-6), "VHQ"))

    steady = fast(late, 80)
    half = round(middle * (1 + 80e-6))
    if seconds == 60:
        show("one clock", np.array([first, late]))
        show("offset removed, drift left", np.array([first, steady[: len(first)]]))
    for name, other in {
        "steady": steady,
        "512 samples lost half way": np.delete(steady, middle + np.arange(512)),
        "512 samples lost five times": np.delete(
            steady, (np.arange(1, 6)[:, None] * middle // 3 + np.arange(512)).ravel()
        ),
        "-40 ppm from half way": np.r_[steady[:half], fast(late[middle:], -40)],
    }.items():
        files = [Signal(mixture[0], RATE), Signal(other, RATE)]
        with warnings.catch_warnings(record=True, action="always") as said:
            joined, clocks = Synchronise().all_outputs(files).values()
        show(name, joined.data, round(clocks["cut_start_s"][0] * RATE))
        print(*(f"  {warning.message}" for warning in said), sep="\n")


def recordings(folder: Path, group: str) -> Iterator[list[Array]]:
    """The references and the mixture of each scene of a `group`."""
    for path in sorted(folder.glob("*/scene.json")):
        if json.loads(path.read_text())["group"] == group:
            yield [ReadAudio(path=path.with_name(name))().data for name in ("refs.wav", "mix.wav")]


def field(folder: Path) -> None:
    every = []
    for group in FIELD:
        gains = [
            sdr_gain(online(mix, sources=len(refs)), refs, mix, 5)
            for refs, mix in recordings(folder, group)
            if len(refs) <= len(mix)
        ]
        every += gains
        print(f"{group}: mean {np.mean(gains):.1f} dB SDR gain of", np.round(gains, 1), flush=True)
    print(f"all: mean {np.mean(every):.1f} dB SDR gain, worst {min(every):.1f}")


def scenes(folder: Path) -> None:
    chosen = list(recordings(folder, "2x2"))
    for latency in (256, 128, 64, 32, 16):
        gains = [sdr_gain(online(mix, latency_ms=latency), refs, mix, 5) for refs, mix in chosen]
        print(f"{latency:3} ms: mean {np.mean(gains):.1f} dB SDR gain, worst {min(gains):.1f}")


def main() -> None:
    known = {part.__name__: part for part in (speed, memory, move, sync)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(known))
    parser.add_argument("--scenes", type=Path)
    parser.add_argument("--field", type=Path)
    parser.add_argument("--speech", type=Path)
    parser.add_argument("--rooms", type=Path, nargs="+")
    parser.add_argument("--sync-minutes", type=int, help="run `sync` alone, on files this long")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(known):
        parser.error(f"there is no part {unknown.pop()}")
    if bool(arguments.speech) != bool(arguments.rooms):
        parser.error("--speech and --rooms go together")
    if arguments.sync_minutes:
        sync(60 * arguments.sync_minutes)
        return
    if arguments.speech:
        real_moves(arguments.speech, arguments.rooms)
    if arguments.scenes:
        scenes(arguments.scenes)
    if arguments.field:
        field(arguments.field)
    has_folder = arguments.scenes or arguments.field or arguments.speech
    for name in arguments.parts or ([] if has_folder else known):
        known[name]()


if __name__ == "__main__":
    main()
