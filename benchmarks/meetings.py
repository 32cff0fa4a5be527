"""Time and peak memory of `flowbss separate` with no options, on long simulated meetings.

    python benchmarks/meetings.py --against OLD/.venv/bin/flowbss
    python benchmarks/meetings.py --cases 8x16000 --minutes 60 --guests --speech FOLDER

A case is microphones x rate. Four people take turns (three at a stereo pair), shift in their seats
between turns, and the room has its noise. `--against` times another installation in the same run.
With `--guests`, a fifth person first speaks two thirds of the way through, and a sixth for 15 s in
all. The voices are those of `demo_speech`, or the first files in the folder `--speech`.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import soundfile as sf
import soxr
from processes import FLOWBSS, Cost, measured
from scenes import talkers
from scipy.signal import oaconvolve

from flowbss import Signal
from flowbss.blocks import AddNoise, DiffuseRoom, ReadAudio, Resample
from flowbss.values.activity import Activity

CASES = ["8x16000", "4x16000", "2x48000"]
SPOTS = 3  # places within a few centimetres of each seat


class Meeting:
    """A recording that is written a minute at a time."""

    def __init__(self, case: str, minutes: float, guests: bool, speech: Path | None) -> None:
        self.microphones, self.rate = map(int, case.split("x"))
        self.seconds, self.rng = round(60 * minutes), np.random.default_rng(0)
        regulars = 3 if self.microphones == 2 else 4
        count = regulars + 2 * guests
        self.voices = talkers(count, 15, self.rate)
        if speech:
            clips = [ReadAudio(path=path)() for path in sorted(speech.iterdir())[:count]]
            clips = [Resample(rate=self.rate)(clip).data[0] for clip in clips]
            voices = [np.resize(clip / clip.std(), 15 * self.rate) for clip in clips]
            self.voices = Signal(np.array(voices), self.rate)
        self.turns, self.responses = list(self._turns(regulars, guests)), self._responses()

    def _turns(self, regulars: int, guests: bool):
        start, talker, brief = 0.5, 0, [0.2, 0.5, 0.8] * guests
        while start < self.seconds - 6:
            present = regulars + (guests and start > self.seconds * 2 / 3)
            talker = (talker + self.rng.integers(1, present)) % present
            who, length = talker, self.rng.uniform(1, 6)
            if brief and start > brief[0] * self.seconds:
                who, length, brief = regulars + 1, 5, brief[1:]
            yield who, start, start + length
            start += length + self.rng.uniform(-0.9, 0.6)

    def _responses(self) -> np.ndarray:
        """(spots, microphones, talkers, taps): a shift renews a quarter of the echoes' energy."""
        spacing = min(0.15, 0.3 / (self.microphones - 1))
        room = DiffuseRoom(rt60=0.35, direct_db=2, microphones=self.microphones, spacing=spacing)
        short = self.voices.with_data(self.voices.data[:, : self.rate])
        taps = [room.all_outputs(short, seed=seed)["mixing"].taps for seed in range(SPOTS + 1)]
        return np.array([0.65 * taps[0] + 0.35 * other for other in taps[1:]])

    def write(self, path: Path) -> None:
        tail, level = np.zeros((self.microphones, 0)), 0.03 / self.voices.data.std()
        with sf.SoundFile(path, "w", self.rate, self.microphones, "PCM_16") as file:
            for first in range(0, self.seconds, 60):
                length = min(60, self.seconds - first) * self.rate
                sound = np.zeros((self.microphones, length + 8 * self.rate))
                sound[:, : tail.shape[1]] = tail
                for talker, start, stop in self.turns:
                    if first <= start < first + 60:
                        turn, at = self._heard(talker, stop - start), (start - first) * self.rate
                        sound[:, round(at) :][:, : turn.shape[1]] += level * turn
                noisy = AddNoise(snr=20)(Signal(sound[:, :length], self.rate), seed=first)
                file.write(noisy.data.T)
                tail = sound[:, length:]

    def _heard(self, talker: int, seconds: float) -> np.ndarray:
        """Each turn starts somewhere else in its clip, and at another speed, so none repeats."""
        voice, steps = self.voices.data[talker], np.arange(round(seconds * self.rate))
        clip = soxr.resample(voice, 1, self.rng.uniform(0.95, 1.05))
        fade = np.minimum(np.minimum(steps, steps[::-1]) / (0.02 * self.rate), 1)
        dry = clip.take(self.rng.integers(len(clip)) + steps, mode="wrap") * fade
        response = self.responses[self.rng.integers(SPOTS), :, talker]
        return oaconvolve(dry[None].astype("f"), response.astype("f"), axes=1)

    @property
    def activity(self) -> Activity:
        spans = [[t[1:] for t in self.turns if t[0] == n] for n in range(self.voices.channels)]
        return Activity(spans, self.seconds)

    def found_in(self, report: dict) -> str:
        """How much of each talker's speech lies in the turns of their best track."""
        tracks = [source["turns"] for source in report["outputs"]["activity"]["sources"]]
        truth = self.activity
        shares = truth.shared_times(Activity(tracks, self.seconds)) / truth.talk_times[:, None]
        each = (f"{row.max():.0%} on {row.argmax() + 1}" for row in shares)
        return f"{len(tracks)} tracks for {truth.sources} talkers: {', '.join(each)}"


def separate(program: list, recording: Path, *options: str) -> tuple[Cost, str]:
    with tempfile.TemporaryDirectory() as folder:
        return measured([*program, "separate", recording, "-o", folder, "--json", *options])


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("--cases", nargs="+", default=CASES)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--guests", action="store_true")
    parser.add_argument("--speech", type=Path, help="a folder with a file of dry speech a talker")
    parser.add_argument("--against", help="another installation's `flowbss` command")
    given = parser.parse_args()
    programs = {"this": FLOWBSS}
    programs |= {"other": [given.against]} if given.against else {}
    for case in given.cases:
        with tempfile.TemporaryDirectory() as folder:
            meeting, times = Meeting(case, given.minutes, given.guests, given.speech), {}
            meeting.write(recording := Path(folder, "meeting.wav"))
            for name, program in programs.items():
                separate(program, recording, "--duration", "8")  # compiles the kernels
                (times[name], _, peak), printed = separate(program, recording)
                speed = f"{meeting.seconds / times[name]:.1f} times real time"
                print(f"{case}, {name}: {times[name]:.1f} s, {speed}, {peak:.2f} GB", flush=True)
                if name == "this":
                    print(f"  {meeting.found_in(json.loads(printed))}", flush=True)
        if given.against:
            print(f"  {times['other'] / times['this']:.1f} times as fast as the other", flush=True)


if __name__ == "__main__":
    main()
