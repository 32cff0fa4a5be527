"""What `debleed` does for an interview, a band and a call, each in a simulated room.

    python benchmarks/close_microphones.py interview --speech FOLDER [--strength 2]
    python benchmarks/close_microphones.py band --music FOLDER
    python benchmarks/close_microphones.py call --speech FOLDER

interview  Three talkers take turns for 90 s, 12 or 25 cm from their microphones, and their heads
           shift by about 3 cm every few seconds. In a second run, each also says quiet words
           (20 dB down) and breathes (30 dB down) while another is talking.
band       Three recordings of music play throughout, for 30 s, 15 cm from their microphones.
call       A laptop's microphone hears its owner and its loudspeaker, for 60 s. The second track
           is the system's audio, which is ahead of its echo by 0 to 500 ms.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import soxr
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.signal import butter, oaconvolve, sosfilt

from flowbss import Graph, Signal
from flowbss.blocks import DemoSpeech, ReadAudio, Room
from flowbss.blocks.metrics.bss_eval import all_ratios

RATE = 16_000
CENTRE = np.array([2.3, 2.0, 1.2])
PLACES = 5  # of a head


def ring(radius):
    angles = 2 * np.pi * np.arange(3) / 3
    return CENTRE + radius * np.c_[np.cos(angles), np.sin(angles), np.zeros(3)]


def responses(places, microphones):
    """(places, microphones, taps)."""
    room = Room(
        size=(4.6, 4, 2.6), rt60=0.3, positions=places.tolist(), microphones=microphones.tolist()
    )
    return room.all_outputs(Signal(np.ones((len(places), 9)), RATE))["mixing"].taps.swapaxes(0, 1)


def heard(dry, taps):
    return oaconvolve(dry[None], taps, axes=1)[:, : len(dry)]


def voices(folder, count):
    files = folder and sorted(map(str, folder.iterdir()))[:count]
    clips = DemoSpeech(count=count, files=files, rate=RATE)().data
    return clips / clips.std(axis=1, keepdims=True)


def turns(rng, talkers, seconds):
    """Who is talking, (talkers, samples). Turns overlap by up to a second, or leave half of one."""
    talking, start, talker = np.zeros((talkers, seconds * RATE), bool), 0, 0
    while start < seconds:
        stop = start + rng.uniform(2, 8)
        talking[talker, int(start * RATE) : int(stop * RATE)] = True
        start, talker = stop + rng.uniform(-1, 0.5), (talker + rng.integers(1, talkers)) % talkers
    return talking


def spoken(clips, talking):
    return np.array([np.resize(clip, talking.shape[1]) for clip in clips]) * uniform_filter1d(
        talking * 1.0, RATE // 50
    )


def pauses(talking):
    """Where another is talking, 0.4 s or more from the track's own talker."""
    return talking.any(axis=0) & ~maximum_filter1d(talking, int(0.8 * RATE))


def debleed(raw, strength):
    graph = Graph.load("debleed")
    graph = graph if strength is None else graph.set("strength", strength)
    return graph.run({"mixture": Signal(raw, RATE)})["tracks"].data


def with_noise(rng, clean):
    return clean + rng.normal(0, 1e-3 * clean.std(), clean.shape)


def sdr(own, tracks):
    return np.diag(all_ratios(own, tracks, 512)["sdr"])


def removed(raw, cleaned, where):
    return 10 * np.log10(raw.var(axis=-1, where=where) / cleaned.var(axis=-1, where=where))


def murmurs(rng, clips, talking):
    """A word or a breath every 2 s of each talker's pauses, and (kind, talker, span) for each."""
    dry, events = np.zeros(talking.shape), []
    band = butter(2, [500, 4000], "band", fs=RATE, output="sos")
    for talker, (clip, pause) in enumerate(zip(clips, pauses(talking), strict=True)):
        for n, start in enumerate(range(RATE + talker * 10_000, len(pause) - RATE, 2 * RATE)):
            if pause[span := slice(start, start + int(0.4 * RATE))].all():
                size = span.stop - start
                tries = [clip[at:][:size] for at in rng.integers(len(clip) - size, size=3)]
                sound = sosfilt(band, rng.normal(size=size)) if n % 2 else max(tries, key=np.std)
                sound = sound * np.hanning(size)
                dry[talker, span] = sound / sound.std() * 10 ** ((-30 if n % 2 else -20) / 20)
                events.append(("breaths" if n % 2 else "quiet words", talker, span))
    return dry, events


def interview(given):
    rng, clips, each = np.random.default_rng(0), voices(given.speech, 3), np.arange(3)
    for reach in (0.12, 0.25):
        talking, images, soft = turns(rng, 3, 90), [], []
        quiet, events = murmurs(rng, clips, talking)
        for seat, dry, murmur in zip(ring(1), spoken(clips, talking), quiet, strict=True):
            heads = seat + 0.03 * rng.normal(size=(PLACES, 3)).clip(-1.5, 1.5)
            taps = responses(heads, ring(1 - reach))
            place = np.repeat(rng.integers(PLACES, size=30), 3 * RATE)
            shares = [uniform_filter1d((place == n) * 1.0, RATE // 5) for n in range(PLACES)]
            for part, sound in ((images, dry), (soft, murmur)):
                part.append(sum(heard(sound * s, h) for s, h in zip(shares, taps, strict=True)))
        raw, own = with_noise(rng, np.sum(images, axis=0)), np.array(images)[each, each]
        cleaned = debleed(raw, given.strength)
        print(f"{100 * reach:.0f} cm: removed in pauses", removed(raw, cleaned, pauses(talking)))
        print("  SDR", sdr(own, raw), "raw, and", sdr(own, cleaned), "after")
        cleaned, kept = debleed(raw + np.sum(soft, axis=0), given.strength), {}
        for kind, n, span in events:
            share = cleaned[n, span] @ soft[n][n, span] / np.sum(soft[n][n, span] ** 2)
            kept.setdefault(kind, []).append(20 * np.log10(max(share, 1e-3)))
        for kind, levels in sorted(kept.items()):
            lost = np.sum(np.array(levels) < -6)
            print(f"  {len(levels)} {kind}: median {np.median(levels):.1f} dB, {lost} under -6 dB")


def band(given):
    files = [ReadAudio(path=str(path))() for path in sorted(given.music.iterdir())]
    music = [soxr.resample(file.data[0], file.rate, RATE) for file in files]
    parts = [np.resize(np.roll(music[n % len(music)], -9 * n * RATE), 30 * RATE) for n in range(3)]
    taps = responses(ring(1), ring(0.85))
    images = np.array([heard(x / x.std(), h) for x, h in zip(parts, taps, strict=True)])
    raw, own = (
        with_noise(np.random.default_rng(0), images.sum(axis=0)),
        images[[0, 1, 2], [0, 1, 2]],
    )
    print("SDR", sdr(own, raw), "raw, and", sdr(own, debleed(raw, given.strength)), "after")


def call(given):
    rng = np.random.default_rng(0)
    near, far = spoken(voices(given.speech, 2), talking := turns(rng, 2, 60))
    taps = responses(CENTRE + np.array([[0.5, 0, 0.3], [0, 0.25, 0]]), CENTRE[None])
    own, echo = heard(near, taps[0]), heard(0.4 * far, taps[1])
    microphone = with_noise(rng, own + echo)
    for ms in (0, 80, 500):
        system = np.pad(far[ms * RATE // 1000 :], (0, ms * RATE // 1000))
        cleaned = debleed(np.vstack([microphone, system]), given.strength)[:1]
        print(f"{ms} ms: echo removed in pauses", removed(microphone, cleaned, pauses(talking)[:1]))
        print("  SDR", sdr(own, microphone), "raw, and", sdr(own, cleaned), "after")


if __name__ == "__main__":
    scenes = {"interview": interview, "band": band, "call": call}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scene", choices=scenes)
    parser.add_argument("--speech", type=Path, help="a folder with a file of dry speech a talker")
    parser.add_argument("--music", type=Path, help="a folder of music, which `band` needs")
    parser.add_argument("--strength", type=float)
    arguments = parser.parse_args()
    if arguments.scene == "band" and not arguments.music:
        parser.error("`band` needs --music")
    np.set_printoptions(precision=1, floatmode="fixed")
    warnings.simplefilter("ignore")
    scenes[arguments.scene](arguments)
