"""What ten times the input costs each block: `python benchmarks/scaling.py [BLOCK...]`.

Each block runs on one thread, with fixed iterations, on two channels at 16 kHz and on ten times as
much. A line gives the ratios of CPU time and of peak allocated memory, and marks those over 12.
Linear work can be marked too, where only the shorter input fits the last cache, or the memory
that the allocator keeps at hand. A run with `--seconds 60` tells the two apart.
"""

import argparse
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import scenes
import soundfile as sf

from flowbss import FlowWarning, blocks
from flowbss.authoring import catalogue, registry
from flowbss.authoring.block import checked_inputs
from flowbss.authoring.run import Run
from flowbss.values.scores import History

RATE = 16_000
LIMIT = 12
FIXED = {"iterations": 5, "tolerance": 0}
PNG = {"path": "plot.png"}

# The inputs, the parameters, and the blocks that take them. `$name` is an attribute of Material.
TABLE = [
    ("", {"duration": "$seconds", "rate": 2 * RATE}, "chirp noise sawtooth sine square"),
    ("", {"files": "$files"}, "demo_speech"),
    ("", {"folder": "$folder"}, "draw_files"),
    ("", {"path": "$files"}, "read_audio"),
    ("", {"path": "$table", "rate": RATE}, "read_table"),
    ("voices", {}, "diffuse_room matrix_mixer room"),
    ("voices", {"filters": [["1", "0.4z^-200"], ["0.3z^-100", "1"]]}, "fir_mixer"),
    ("mixture", {}, "add_noise center non_gaussianity online_auxiva prepare route_mixture whiten"),
    ("mixture", {}, "prepare_close"),
    ("mixture", {"low": 100}, "filter"),
    ("mixture", {"normalise": True}, "gain"),
    ("mixture", {"rate": 8000}, "resample"),
    ("mixture", {"channels": [1, 0]}, "select_channels"),
    ("mixture", {"start": 1}, "trim"),
    ("mixture", {"enabled": True}, "switch"),
    ("mixture", {"size": 1024}, "stft"),
    ("mixture", FIXED, "fastica infomax sobi"),
    ("mixture", {**FIXED, "iterations": 2}, "feedback_network feedforward_network"),
    ("mixture demixing", {}, "apply_system"),
    ("mixture demixing", {"components": [0]}, "remove_components"),
    ("recorders", {}, "merge stack synchronise"),
    ("spectra", {}, "istft wpe"),
    ("spectra", FIXED, "auxiva fastmnmf ilrma per_bin_ica"),
    ("spectra", {"iterations": 5}, "clustering"),
    ("separated", {}, "align_permutations own_microphones project_back"),
    ("separated images", {}, "align_by_oracle output_sir"),
    ("separated mixing voices", {}, "cross_talk"),
    ("separated mixing", {}, "performance_matrix"),
    ("sources", {}, "hide_noise loudest_first refine"),
    ("sources mixture", {}, "mute_bleed"),
    ("sources images", {}, "bss_eval"),
    ("history", {}, "convergence"),
    ("histories", PNG, "plot_convergence"),
    ("spectra", PNG, "plot_bin_steps"),
    ("components", PNG, "plot_components"),
    ("mixing", PNG, "plot_performance"),
    ("signals", PNG, "plot_scatter plot_spectra plot_spectrograms plot_waveforms"),
    ("mixture", {"path": "out.wav"}, "write_audio"),
    ("sensors", {"path": "out.csv"}, "write_table"),
]
ENTRIES = {name: (inputs, given) for inputs, given, names in TABLE for name in names.split()}


class Material:
    """Everything that a block may take, for a recording of `seconds`."""

    def __init__(self, seconds: float, folder: Path) -> None:
        self.seconds, self.folder = seconds, str(folder)
        self.voices = scenes.talkers(2, seconds, RATE)
        mixed = blocks.DiffuseRoom().all_outputs(self.voices)
        self.mixture, self.images, self.mixing = map(mixed.get, ("mixture", "images", "mixing"))
        self.signals = [self.mixture]
        self.recorders = [blocks.SelectChannels(channels=[n])(self.mixture) for n in (0, 1)]
        self.spectra = blocks.Stft(size=1024)(self.mixture)
        self.separated = blocks.Auxiva(**FIXED)(self.spectra)
        self.sources = blocks.Istft()(blocks.ProjectBack()(self.separated))
        self.components = blocks.Fastica(**FIXED)(self.mixture)
        self.demixing = self.components.record
        self.history = History(np.geomspace(1, 1e-3, round(100 * seconds)), converged=True)
        self.histories = [self.history]
        self.sensors = blocks.Trim(duration=seconds / 10)(self.mixture)  # text is slow
        folder.mkdir()
        self.files = [str(folder / f"{n}.wav") for n in (0, 1)]
        for path, voice in zip(self.files, self.voices.data, strict=True):
            sf.write(path, voice, RATE)
        self.table = str(folder / "table.csv")
        np.savetxt(self.table, self.sensors.data.T, "%.6g", ",")

    def call(self, name: str, output: Path) -> None:
        inputs, given = ENTRIES[name]
        own = {key: getattr(self, v[1:]) for key, v in given.items() if str(v).startswith("$")}
        block = catalogue.find(name)(**given | own)
        values = tuple(getattr(self, value) for value in inputs.split())
        with Run(output=output, threads=1) as run:
            run.call(name, block, checked_inputs(name, block.ports(), values, {}))


def mean_time(work, span: float = 0) -> float:
    """Of as many calls as start within `span` seconds."""
    start, calls = time.process_time(), 0
    while not calls or time.process_time() - start < span:
        work()
        calls += 1
    return (time.process_time() - start) / calls


def least_times(small, large) -> np.ndarray:
    """Of up to five tries, or as many as start within about a second.

    A try repeats `small` for as long as `large` took, or else it alone would dodge interruptions.
    """
    tries: list[tuple[float, float]] = []
    while len(tries) < 5 and sum(long for _, long in tries) < 0.5:
        long = mean_time(large)
        tries.append((mean_time(small, long), long))
    return np.min(tries, axis=0)


def peak_memory(work) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def cells(small: float, large: float, unit: float) -> str:
    ratio = large / small
    mark = " **over**" if ratio > LIMIT else ""
    return f"{small / unit:.1f} | {large / unit:.1f} | {ratio:.1f}{mark}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("blocks", nargs="*", help="all of them, if none is named")
    parser.add_argument("--seconds", type=float, default=10, help="of the shorter input")
    arguments = parser.parse_args()
    names = arguments.blocks or list(registry.builtin_types())
    if missing := [name for name in names if name not in ENTRIES]:
        parser.error(f"TABLE has no entry for {', '.join(missing)}")
    warnings.simplefilter("ignore", FlowWarning)
    with tempfile.TemporaryDirectory() as folder:
        sizes = [Material(n * arguments.seconds, Path(folder, str(n))) for n in (1, 10)]
        print("| block | ms | at ten times | ratio | MB | at ten times | ratio |")
        print("|---" * 7 + "|")
        for name in names:
            calls = [partial(size.call, name, Path(folder, "output")) for size in sizes]
            calls[0]()  # pays for imports and kernels
            peaks = [peak_memory(call) for call in calls]  # and for the first touch of the memory
            times = least_times(*calls)
            print(f"| {name} | {cells(*times, 1e-3)} | {cells(*peaks, 1e6)} |", flush=True)


if __name__ == "__main__":
    main()
