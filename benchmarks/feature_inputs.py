"""The files that features.py times flowbss on. Each is made when it is first asked for."""

from functools import cached_property
from math import ceil
from pathlib import Path

import av
import faults
import long_files
import meetings
import numpy as np
import rooms
import scenes
import soundfile as sf
import soxr

import flowbss
from flowbss import Signal
from flowbss.blocks import AddNoise
from flowbss.io import activity_files
from flowbss.values.activity import Activity

RATE = 16_000
CLIP_SECONDS = 10  # the longest recording in a corpus
WALK_SECONDS = 12  # from one end of a path to the other
SEED = 100  # not one that the other benchmarks draw their scenes from


class Inputs:
    """Recordings of `seconds` each, in `folder`."""

    def __init__(self, seconds: float, folder: Path) -> None:
        self.seconds, self.folder = seconds, folder

    def _written(self, name: str, samples: np.ndarray, rate: int = RATE) -> Path:
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        sf.write(path, 0.9 * samples.T / np.abs(samples).max(), rate, "PCM_24")
        return path

    def _meeting(self, case: str) -> tuple[Path, Activity]:
        """A meeting has no new turn in its last 6 s, so those are cut off."""
        meeting = meetings.Meeting(case, (self.seconds + 6) / 60, guests=False, speech=None)
        meeting.seconds -= 6
        self.folder.mkdir(exist_ok=True)
        meeting.write(path := self.folder / f"{case}.wav")
        return path, meeting.activity

    @cached_property
    def _four_microphones(self) -> tuple[Path, Activity]:
        return self._meeting(f"4x{RATE}")

    @property
    def meeting(self) -> Path:
        return self._four_microphones[0]

    @cached_property
    def turns(self) -> Path:
        activity = self._four_microphones[1]
        activity_files.write(path := self.folder / "turns.rttm", activity, "meeting")
        return path

    @cached_property
    def demixer(self) -> Path:
        path, output = self.folder / "demixer.npz", self.folder / "learned"
        flowbss.separate_files(self.meeting, output, method="fast", duration=10, save_demixer=path)
        return path

    @cached_property
    def faulty(self) -> Path:
        """One of the meeting's microphones only hisses in the last third."""
        samples = sf.read(self.meeting, dtype="float32")[0].T
        faults.hiss(samples, 2 * samples.shape[1] // 3, RATE)
        return self._written("faulty.wav", samples)

    @cached_property
    def recorders(self) -> list[Path]:
        """Two of the meeting's microphones each. The second is 1 s late and 80 ppm fast."""
        samples = sf.read(self.meeting, dtype="float32")[0]
        late = soxr.resample(samples[RATE:, 2:], RATE, RATE * (1 + 80e-6))
        return [self._written("a.wav", samples[:, :2].T), self._written("b.wav", late.T)]

    @cached_property
    def m4a(self) -> Path:
        """A meeting as a phone records it: AAC in stereo at 48 kHz."""
        wav, _ = self._meeting("2x48000")
        with av.open(wav) as source, av.open(path := wav.with_suffix(".m4a"), "w") as target:
            stream = target.add_stream("aac", 48_000, {"aac_coder": "fast"}, bit_rate=192_000)
            for frame in source.decode(audio=0):
                target.mux(stream.encode(frame))
            target.mux(stream.encode(None))
        return path

    @cached_property
    def interview(self) -> list[Path]:
        """Three close microphones at 48 kHz, from where the host's monologue ends."""
        scene = long_files.Interview(speech=None, minutes=0)
        minutes = [scene.mixture(3 + n).astype("f") for n in range(ceil(self.seconds / 60))]
        tracks = np.hstack(minutes)[:, : round(self.seconds * scene.rate)]
        return [self._written(f"track{n}.wav", x, scene.rate) for n, x in enumerate(tracks)]

    @cached_property
    def walkers(self) -> Path:
        """Two people talk at once, and walk to and fro before four microphones."""
        paths = [rooms.path(20, 70, 1.0), rooms.path(110, 160, 1.5)]
        voices = scenes.talkers(2, 2 * WALK_SECONDS, RATE, SEED).data
        there_and_back = [np.vstack([path, path[::-1]]) for path in paths]
        lap = rooms.images(voices, there_and_back, rooms.ring(4, 0.1), rt60=0.3).sum(axis=0)
        laps = lap.take(np.arange(round(self.seconds * RATE)), axis=1, mode="wrap")
        return self._written("walkers.wav", AddNoise(snr=30)(Signal(laps, RATE)).data)

    @cached_property
    def party(self) -> Path:
        """Two people talk at once at four microphones."""
        return self._written("party.wav", scenes.made(2, 4, self.seconds, seed=SEED).mixture.data)

    @cached_property
    def voices(self) -> list[str]:
        dry = scenes.talkers(3, self.seconds, RATE, SEED).data
        return [str(self._written(f"voice{n}.wav", voice)) for n, voice in enumerate(dry)]

    @cached_property
    def corpus(self) -> Path:
        """Clips of two talkers at two microphones, laid out as wsj0-2mix is."""
        count = max(ceil(self.seconds / CLIP_SECONDS), 2)  # a sweep keeps its last clip's work
        for n in range(count):
            scene = scenes.made(2, 2, self.seconds / count, seed=SEED + n)
            parts = zip(
                ("mix", "s1", "s2"), (scene.mixture.data, *scene.references.data), strict=True
            )
            for name, samples in parts:
                self._written(f"corpus/{name}/{n}.wav", samples)
        return self.folder / "corpus"
