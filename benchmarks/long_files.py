"""Memory, time and quality, minute by minute, on a long simulated recording.

    python benchmarks/long_files.py meeting --minutes 60
    python benchmarks/long_files.py interview --minutes 10

A meeting is four talkers at four microphones at 16 kHz, mostly at once. It opens with a monologue
of two minutes, and minutes 5 and 6 are silent. An interview is three talkers at three close
microphones of unequal gain at 48 kHz, one at a time for 90% of it. It opens with a monologue of
three minutes. The voices are those of `demo_speech`, or the first files in the folder `--speech`.
"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import soundfile as sf
import soxr
from processes import FLOWBSS, measured

import flowbss
from flowbss.blocks import DemoSpeech, DiffuseRoom
from flowbss.blocks.metrics.bss_eval import all_ratios
from flowbss.numerics.assignment import best_pairs
from flowbss.values.systems import FirMatrix

TAPS = 512
EXCERPTS = 5


class Scene:
    """A recording that is made a minute at a time, the same whenever it is asked for."""

    rate: int
    talkers: int
    noise_db: float  # of each microphone, against a voice
    gains = 1.0

    def __init__(self, speech, minutes):
        files = speech and sorted(map(str, speech.iterdir()))[: self.talkers]
        self.voices = DemoSpeech(count=self.talkers, files=files, rate=self.rate)()
        self.minutes, self.taps = minutes, self.room()

    def responses(self, seed=0, **room):
        return DiffuseRoom(rt60=0.3, **room).all_outputs(self.voices, seed=seed)["mixing"].taps

    def dry(self, minute):
        """Each turn starts somewhere else in its clip, and at another speed, so none repeats."""
        rng, dry = np.random.default_rng([1, minute]), np.zeros((self.talkers, 60 * self.rate))
        for talker, start, stop in self.turns(minute, rng):
            turn = dry[talker, int(start * self.rate) : int(stop * self.rate)]
            clip = soxr.resample(self.voices.data[talker], 1, rng.uniform(0.92, 1.08))
            index = np.arange(len(turn))
            fade = np.minimum(np.minimum(index, index[::-1]) / (0.02 * self.rate), 1)
            turn += clip.take(rng.integers(len(clip)) + index, mode="wrap") * fade
        return dry

    def images(self, minute):
        """(talkers, microphones, samples), with the echoes of the minute before."""
        before = self.dry(minute - 1)[:, -self.rate :] if minute else np.zeros((self.talkers, 0))
        dry = np.hstack([before, self.dry(minute)])
        heard = [FirMatrix(self.taps[:, [n]]).apply(dry[[n]]) for n in range(self.talkers)]
        return np.array(heard)[..., before.shape[1] :] * self.gains

    def mixture(self, minute):
        clean = self.images(minute).sum(axis=0)
        noise = np.random.default_rng([2, minute]).standard_normal(clean.shape)
        return clean + noise * self.gains * self.voices.data.std() * 10 ** (self.noise_db / 20)

    def sounding(self, minute):
        return np.flatnonzero(self.dry(minute).any(axis=1))

    def write(self, files):
        channels = self.talkers // len(files)
        with ExitStack() as stack:
            opened = [
                stack.enter_context(sf.SoundFile(file, "w", self.rate, channels, "PCM_24"))
                for file in files
            ]
            for minute in range(self.minutes):
                parts = np.split(self.mixture(minute), len(files))
                for file, part in zip(opened, parts, strict=True):
                    file.write(part.T)

    def read(self, files, minute, seconds=60):
        start, count = 60 * minute * self.rate, seconds * self.rate
        return np.vstack([sf.read(file, count, start, always_2d=True)[0].T for file in files])


class Meeting(Scene):
    rate, talkers, noise_db = 16_000, 4, -45

    def room(self):
        return self.responses()

    def turns(self, minute, rng):
        for talker in range(0 if minute in (5, 6) else 1 if minute < 2 else self.talkers):
            start = rng.uniform(0, 2)
            while start < 59:
                yield talker, start, (stop := start + rng.uniform(3, 9))
                start = stop + rng.uniform(0.3, 3)

    def mixture(self, minute):
        return super().mixture(minute) * (minute != 6)  # one minute of hiss, and one of zeros

    def measure(self, folder, method):
        self.write(files := [folder / "meeting.wav"])
        separate(files, folder / "out", method or "auto", self.minutes)
        outputs, scores, orders = sorted((folder / "out").glob("*.wav")), {}, set()
        for minute in range(self.minutes):
            if (talkers := self.sounding(minute)).size:
                sdr, order = self.score(minute, self.read(outputs, minute))
                scores[minute] = sdr
                orders |= set(zip(talkers.tolist(), order.tolist(), strict=True))
                print(f"minute {minute:3}: SDR {sdr:5.1f} dB, on outputs {order}")
        busy = [minute for minute in scores if len(self.sounding(minute)) == self.talkers]
        excerpts = []
        for minute in busy[:: -(-len(busy) // EXCERPTS)]:
            alone = flowbss.separate(
                self.read(files, minute, 30), self.rate, method=method or "auto"
            )
            excerpts.append(self.score(minute, alone)[0])
        print(f"SDR of 30 s excerpts on their own: {np.round(excerpts, 1)} dB")
        print(f"SDR in the worst minute: {min(scores.values()):.1f} dB")
        print(f"swaps: {len(orders) - self.talkers}")

    def score(self, minute, estimates):
        """The mean SDR of the talkers who sound, and the output that each is on."""
        references = self.images(minute)[self.sounding(minute), 0, : estimates.shape[1]]
        sdr = all_ratios(references, estimates, TAPS)["sdr"]
        rows, columns = best_pairs(sdr)
        return sdr[rows, columns].mean(), columns


class Interview(Scene):
    rate, talkers, noise_db = 48_000, 3, -55
    gains = np.array([[1], [0.25], [2]])

    def room(self):
        close, far = self.responses(direct_db=20), self.responses(1, direct_db=0)
        far = np.roll(far, self.rate // 300, axis=-1)  # a metre or so away
        return np.where(np.eye(self.talkers)[..., None], close, 0.12 * far)

    def turns(self, minute, rng):
        start, talker = 0, 0
        while start < 59:
            length = rng.uniform(4, 12)
            talker = 0 if minute < 3 else (talker + rng.integers(1, self.talkers)) % self.talkers
            yield talker, start, start + length
            start += length * (1.03 if minute < 3 else 0.87)

    def measure(self, folder, method):
        self.write(files := [folder / f"{name}.wav" for name in ("host", "guest1", "guest2")])
        separate(files, folder / "out", method or "debleed", self.minutes)
        outputs = [folder / "out" / file.name for file in files]
        if not outputs[0].exists():
            outputs = sorted((folder / "out").glob("*.wav"))
        energies, changes = np.zeros((self.talkers, 3, 2)), []
        for minute in range(self.minutes):
            images, talkers = self.images(minute), self.sounding(minute)
            both = np.stack([self.read(files, minute), self.read(outputs, minute)], axis=1)
            now = np.array([parts(images[:, m], talkers, m, both[m]) for m in range(self.talkers)])
            energies += now
            raw, cleaned = decibels(now[talkers, 0], now[talkers, 2]).T
            changes += list(cleaned - raw)
            print(f"minute {minute:3}: SDR {raw.round(2)} raw, {cleaned.round(2)} dB after")
        for name, unwanted in (("SIR", energies[:, 1]), ("SDR", energies[:, 2])):
            raw, cleaned = decibels(energies[:, 0], unwanted).T
            print(f"{name} of each track: {raw.round(1)} raw, {cleaned.round(1)} dB after")
        print(f"least change of SDR in a minute: {min(changes):+.3f} dB")


def parts(images, talkers, own, estimates):
    """BSS Eval's energies (3, estimates): the target, the interference, and all but the target."""
    ratios, total = all_ratios(images[talkers], estimates, TAPS), np.sum(estimates**2, axis=1)
    targets, speech = (total / (1 + 10 ** (-ratios[name] / 10)) for name in ("sdr", "sar"))
    target = targets[talkers == own].sum(axis=0)
    return target, speech[0] - target, total - target


def decibels(wanted, unwanted):
    return 10 * np.log10(wanted / unwanted)


def separate(files, output, method, minutes):
    """Run the command in a process of its own, and print what that took."""
    cost, printed = measured([*FLOWBSS, "separate", *files, "-o", output, "--method", method])
    print(
        f"{printed}{minutes} minutes took {cost.seconds:.0f} s "
        f"({60 * minutes / cost.seconds:.1f} times real time), {cost.cpu_seconds:.0f} s of CPU, "
        f"and {cost.peak_gb:.2f} GB at the peak"
    )


if __name__ == "__main__":
    scenes = {"meeting": Meeting, "interview": Interview}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scene", choices=scenes)
    parser.add_argument("--minutes", type=int, default=10, help="4 or more")
    parser.add_argument("--speech", type=Path, help="a folder with a file of dry speech a talker")
    parser.add_argument("--method", help="by default auto for a meeting, debleed for an interview")
    given = parser.parse_args()
    if given.minutes < 4:
        parser.error("--minutes must be 4 or more, as the scenes open with a monologue")
    with tempfile.TemporaryDirectory() as scratch:
        scenes[given.scene](given.speech, given.minutes).measure(Path(scratch), given.method)
