"""Each feature beside its peers, at equal work: `python benchmarks/speed.py [FEATURE...]`.

A line gives our time, the fastest peer's, their ratio, and the quality of both. Peers that are
not installed are named and left out. `--large` takes minutes of audio, up to 48 kHz.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import ica
import numpy as np
import scenes
import soundfile as sf
from peers import SEPARATORS

from flowbss import Signal, blocks

# channels, seconds, rate, frame, iterations
SIZES = [(2, 3, 16_000, 2048, 50), (2, 12, 16_000, 4096, 50), (4, 12, 16_000, 4096, 50)]
SIZES += [(8, 12, 16_000, 2048, 30), (3, 21, 48_000, 8192, 30)]
LARGE = [(2, 600, 16_000, 4096, 20), (4, 60, 48_000, 8192, 20)]


class Race(NamedTuple):
    label: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    quality: Callable[[Any], str]


def separators(method: str, sizes: list[tuple]) -> Iterator[Race]:
    """From a spectrogram to sources at microphone 0. The quality is the SDR gain."""
    for channels, seconds, rate, size, iterations in sizes:
        if method == "fdica" and channels > 4:
            continue  # ssspy's aligner tries all 40,320 orders of eight, which takes five minutes
        scene = scenes.made(channels, channels, seconds, rate, rt60=0.15)
        spectrogram = blocks.Stft(size=size, precision="single")(scene.mixture)
        fixed = {"iterations": iterations, "tolerance": 0}
        chain = {
            "auxiva": [blocks.Auxiva(**fixed)],
            "fdica": [blocks.PerBinIca(**fixed), blocks.AlignPermutations()],
            "ilrma": [blocks.Ilrma(bases=2, **fixed)],
            "fastmnmf": [blocks.Fastmnmf(bases=8, **fixed)],
        }[method]

        def ours(value=spectrogram, chain=chain):
            for block in (*chain, blocks.ProjectBack()):
                value = block(value)
            return value.data

        def quality(found, scene=scene, framing=spectrogram.framing):
            gains = scene.gains(framing.synthesise(found, scene.mixture.length))
            return f"{gains['sdr_gain']:.1f} dB"

        scaled = (
            spectrogram.data.astype(complex) * size**0.5
        )  # the peers' floors expect an unnormalised FFT
        peers = {name: partial(run, scaled, iterations) for name, run in SEPARATORS[method].items()}
        yield Race(f"{channels} ch, {seconds} s, {rate // 1000} kHz", ours, peers, quality)


def recordings(sizes: list[tuple]) -> Iterator[tuple[str, scenes.Scene, int]]:
    for channels, seconds, rate, size, _ in sizes:
        scene = scenes.made(channels, channels, seconds, rate, rt60=0.4)
        yield f"{channels} ch, {seconds} s, {rate // 1000} kHz", scene, size


def wpe(sizes: list[tuple]) -> Iterator[Race]:
    """Ten taps and three iterations. The quality is the energy that is removed."""

    def nara(spectra, version):
        from nara_wpe import wpe

        return getattr(wpe, version)(np.array(spectra), taps=10, delay=3, iterations=3)

    def removed(dry, wet):
        return f"{20 * np.log10(np.linalg.norm(dry) / np.linalg.norm(wet)):.3f} dB"

    for label, scene, size in recordings(sizes):
        wet = blocks.Stft(size=size // 4)(scene.mixture)
        yield Race(
            label,
            lambda wet=wet: blocks.Wpe()(wet).data,
            {f"nara_wpe {v}": partial(nara, wet.data, f"wpe_{v}") for v in ("v6", "v8")},
            partial(removed, wet=wet.data),
        )


def stft(sizes: list[tuple]) -> Iterator[Race]:
    """There and back in double precision. The quality is the largest error."""

    def scipy(x, size):
        from scipy import signal

        frames = {"nperseg": size, "noverlap": size * 3 // 4}
        return signal.istft(signal.stft(x, **frames)[2], **frames)[1][:, : x.shape[1]]

    def librosa(x, size):
        import librosa

        return librosa.istft(librosa.stft(x, n_fft=size), length=x.shape[1])

    for label, scene, size in recordings(sizes):
        x = scene.mixture
        yield Race(
            label,
            lambda x=x, size=size: blocks.Istft()(blocks.Stft(size=size)(x)).data,
            {peer.__name__: partial(peer, x.data, size) for peer in (scipy, librosa)},
            lambda again, x=x: f"{np.abs(again - x.data).max():.0e}",
        )


def bss_eval(sizes: list[tuple]) -> Iterator[Race]:
    """SDR, SIR and SAR with 512 taps and the best matching. The quality is the mean SDR."""

    def fast_bss_eval(truth, estimate):
        import fast_bss_eval

        return fast_bss_eval.bss_eval_sources(truth, estimate)[0]

    def mir_eval(truth, estimate):
        import mir_eval

        return mir_eval.separation.bss_eval_sources(truth, estimate)[0]

    for label, scene, _ in recordings(sizes):
        truth = scene.references
        estimate = truth.with_data(truth.data + 0.1 * scene.mixture.data)
        peers = [fast_bss_eval] + [mir_eval] * (truth.data.size < 500_000)  # it takes minutes
        yield Race(
            label,
            lambda estimate=estimate, truth=truth: blocks.BssEval()(estimate, truth)["sdr"],
            {peer.__name__: partial(peer, truth.data, estimate.data) for peer in peers},
            lambda sdr: f"{np.mean(sdr):.3f} dB",
        )


def instantaneous(method: str) -> Iterator[Race]:
    """Laplacian sources. The quality is the loss that all the solvers minimise."""
    block, peers, loss = ica.METHODS[method]
    for channels, length in ((5, 50_000), (32, 30_000), (64, 500_000)):
        rng = np.random.default_rng(channels)
        x = rng.normal(size=(channels, channels)) @ rng.laplace(size=(channels, length))
        yield Race(
            f"{channels} x {length:,}",
            lambda x=x: block(Signal(x, 1000)).data,
            {peer.__name__: partial(peer, x) for peer in peers},
            lambda sources: f"{loss(sources):.6f}",
        )


def networks() -> Iterator[Race]:
    """Two voices through short echoes, with no peer. The quality is the mean output SIR."""
    room = blocks.FirMixer(filters=[["1", "0.4z^-20"], ["0.3z^-10", "1"]])
    mixed = room.all_outputs(scenes.talkers(2, 10, 8000))
    for block in (blocks.FeedforwardNetwork(), blocks.FeedbackNetwork()):
        yield Race(
            f"{block.type_name}, 2 ch, 10 s, 8 kHz",
            partial(block, mixed["mixture"]),
            {},
            lambda found: f"{blocks.OutputSir()(found, mixed['images']).means['sir']:.1f} dB",
        )


PYROOMACOUSTICS_SCRIPT = """
import sys, pyroomacoustics as pra, soundfile as sf
x, rate = sf.read(sys.argv[1])
window = pra.hann(4096)
spectra = pra.transform.stft.analysis(x, 4096, 1024, win=window)
sources = pra.bss.auxiva(spectra, n_iter=30, model="gauss")
window = pra.transform.stft.compute_synthesis_window(window, 1024)
for n, source in enumerate(pra.transform.stft.synthesis(sources, 4096, 1024, win=window).T):
    sf.write(f"{sys.argv[2]}/peer_{n}.wav", source, rate, "FLOAT")
"""


def command() -> Iterator[Race]:
    """The whole process, from a WAV file to WAV files."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mix.wav")
        sf.write(path, scenes.made(2, 2, 12).mixture.data.T, 16_000)
        run = partial(subprocess.run, check=True, capture_output=True)
        ours = [
            sys.executable,
            "-m",
            "flowbss",
            "separate",
            path,
            "-o",
            folder,
            "--method",
            "auxiva",
        ]
        ours += ["--set", "fft_size=4096", "--set", "iterations=30", "--set", "iva.tolerance=0"]
        peer = [sys.executable, "-c", PYROOMACOUSTICS_SCRIPT, path, folder]
        yield Race(
            "2 ch, 12 s", partial(run, ours), {"pyroomacoustics": partial(run, peer)}, lambda _: ""
        )


FEATURES: dict[str, Callable[[list[tuple]], Iterator[Race]]] = {
    **{method: partial(separators, method) for method in SEPARATORS},
    "wpe": wpe,
    "fastica": lambda _: instantaneous("fastica"),
    "infomax": lambda _: instantaneous("infomax"),
    "networks": lambda _: networks(),
    "bss_eval": bss_eval,
    "stft": stft,
    "command": lambda _: command(),
}


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The least time of as many tries as start within two seconds.

    A few quick tries would not do: BLAS's threads spin for a while after whatever ran before.
    """
    times: list[float] = []
    while sum(times) < 2:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def report(feature: str, race: Race) -> str:
    race.ours()  # loads the kernels; a peer's imports are paid on its first, small input
    seconds, result = timed(race.ours)
    finished, missing = {}, []
    for name, work in race.peers.items():
        try:
            finished[name] = timed(work)
        except (ImportError, np.linalg.LinAlgError) as error:
            missing.append(f"{name}: {type(error).__name__}")
    cells = [feature, race.label, f"{seconds:.3f}"]
    if finished:
        best = min(finished, key=lambda name: finished[name][0])
        cells += [best, f"{finished[best][0]:.3f}", f"{finished[best][0] / seconds:.1f}"]
        cells += [race.quality(result), race.quality(finished[best][1])]
    else:
        cells += ["", "", "", race.quality(result), ""]
    others = [
        f"{name} {taken / seconds:.1f} ({race.quality(found)})".removesuffix(" ()")
        for name, (taken, found) in finished.items()
    ]
    return f"| {' | '.join(cells)} | {', '.join(others + missing)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", help=f"any of {', '.join(FEATURES)}")
    parser.add_argument("--large", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| feature | input | our s | fastest peer | its s | ratio | our quality | its | all |")
    print("|---" * 9 + "|")
    for feature in arguments.features or FEATURES:
        for race in FEATURES[feature](SIZES[:1] + LARGE if arguments.large else SIZES):
            print(report(feature, race), flush=True)


if __name__ == "__main__":
    main()
