"""`--device cuda` beside the CPU and torchiva: `python benchmarks/gpu.py [PART...]`.

quality   each method's SDR gain on both devices, over the same scenes
auto      `auto` on a long recording of eight talkers, from Python
command   the same as a whole `flowbss separate` process
meeting   `auto` on a long conversation of four talkers at eight microphones, from Python
auxiva    from a spectrogram on the GPU to sources at a microphone, beside torchiva
"""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import cupy
import numpy as np
import scenes
import soundfile as sf
from peers import torchiva_auxiva

import flowbss
from flowbss import blocks
from flowbss.authoring.run import Run
from flowbss.numerics.threads import available_cores
from flowbss.values.devices import to_gpu

PARTS = ["quality", "auto", "command", "meeting", "auxiva"]
METHODS = ["auto", "auxiva", "ilrma", "fastmnmf", "wpe"]
HARDWARE = {
    "GPU": {"device": "cuda", "threads": 2},
    "2 cores": {"device": "cpu", "threads": 2},
    f"{available_cores()} cores": {"device": "cpu", "threads": available_cores()},
}


def timed(work):
    cupy.cuda.Device().synchronize()
    start, result = time.perf_counter(), work()
    cupy.cuda.Device().synchronize()
    return time.perf_counter() - start, result


def separated(scene, **options):
    return flowbss.separate(scene.mixture.data, scene.mixture.rate, **options)


def quality(every_scene):
    every_scene = [s for s in every_scene if s.references.channels <= s.mixture.channels]
    for method in METHODS:
        gpu, cpu = np.array(
            [
                [
                    scene.gains(
                        separated(
                            scene, method=method, sources=scene.references.channels, device=device
                        )
                    )["sdr_gain"]
                    for scene in every_scene
                ]
                for device in ("cuda", "cpu")
            ]
        )
        gaps = np.abs(gpu - cpu)
        print(
            f"{method}: {gpu.mean():.2f} dB on the GPU, {cpu.mean():.2f} dB on the CPU; the widest "
            f"gap is {gaps.max():.3f} dB, and {np.sum(gaps > 0.2)} of {len(gaps)} are over 0.2 dB"
        )


def race(name, work, scene):
    """`work(hardware, scene)` gives the seconds and the sources."""
    short = scene._replace(mixture=blocks.Trim(duration=12)(scene.mixture))
    taken = {}
    for label, hardware in HARDWARE.items():
        work(hardware, short)  # compiles
        taken[label], sources = work(hardware, scene)
        print(
            f"{name}, {label}: {taken[label]:.1f} s, {taken[label] / taken['GPU']:.1f} times the "
            f"GPU's; {opening_gain(scene, sources)}"
        )


def opening_gain(scene, sources):
    cut = blocks.Trim(duration=30)
    opening = scenes.Scene(scene.group, cut(scene.mixture), cut(scene.references))
    gains = opening.gains(sources[:, : opening.mixture.length])
    return f"{gains['sdr_gain']:.2f} dB in the first 30 s"


def from_python(hardware, scene):
    return timed(partial(separated, scene, sources=scene.references.channels, **hardware))


def as_command(hardware, scene):
    with tempfile.TemporaryDirectory() as folder:
        sf.write(f"{folder}/mix.wav", scene.mixture.data.T, int(scene.mixture.rate), "FLOAT")
        command = [sys.executable, "-m", "flowbss", "separate", f"{folder}/mix.wav", "-o", folder]
        command += [f"--{key}={value}" for key, value in hardware.items()]
        command += [f"--sources={scene.references.channels}"]
        seconds, _ = timed(partial(subprocess.run, command, check=True, capture_output=True))
        return seconds, np.array([sf.read(path)[0] for path in Path(folder).glob("source_*")])


def auxiva(scene, iterations=30):
    spectrogram = to_gpu(blocks.Stft(size=4096, precision="single")(scene.mixture))
    chain = blocks.Auxiva(iterations=iterations, tolerance=0), blocks.ProjectBack()

    def ours(value=spectrogram):
        with Run(device="cuda") as run:
            for block in chain:
                (port,) = block.ports().inputs
                value = run.call(block.type_name, block, {port: value})[
                    next(iter(block.ports().outputs))
                ]
        return value.data

    theirs = partial(torchiva_auxiva, spectrogram.data * 4096**0.5, iterations)
    taken = {}
    for name, work in (("ours", ours), ("torchiva", theirs)):
        taken[name] = min(timed(work)[0] for _ in range(3))
        sources = spectrogram.framing.synthesise(work(), scene.mixture.length).get()
        print(
            f"auxiva, {name}: {taken[name]:.2f} s, {taken[name] / taken['ours']:.1f} times ours; "
            f"{opening_gain(scene, sources)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--scenes", type=Path, help="for `quality`: as in quality.py")
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    warnings.simplefilter("ignore")
    if "quality" in arguments.parts:
        quality(scenes.in_folder(arguments.scenes) if arguments.scenes else scenes.own())
    if set(arguments.parts) - {"quality", "meeting"}:
        scene = scenes.made(8, 8, 60 * arguments.minutes)
    if "auto" in arguments.parts:
        race("auto", from_python, scene)
    if "command" in arguments.parts:
        race("command", as_command, scene)
    if "meeting" in arguments.parts:
        race("meeting", from_python, scenes.conversation(4, 8, 60 * arguments.minutes))
    if "auxiva" in arguments.parts:
        auxiva(scene)


if __name__ == "__main__":
    main()
