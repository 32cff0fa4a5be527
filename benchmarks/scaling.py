"""What ten times the input costs each block: `python benchmarks/scaling.py [BLOCK...]`.

Each block runs on one thread, with fixed iterations, on two channels at 16 kHz and on ten times as
much. A line gives the ratios of CPU time and of peak allocated memory, and marks those over 12.
Linear work can be marked too, where only the shorter input fits the last cache, or the memory
that the allocator keeps at hand. A run with `--seconds 60` tells the two apart.

It refuses to start if flowbss has a block that `TABLE` lacks.
"""

import argparse
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import faults
import numpy as np
import scenes
import soundfile as sf

from flowbss import FlowWarning, blocks
from flowbss.authoring import catalogue, registry
from flowbss.authoring.block import checked_inputs
from flowbss.authoring.run import Run
from flowbss.io import activity_files
from flowbss.values.scores import History, Scores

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
    ("", {"path": "$rttm"}, "read_activity"),
    ("voices", {"duration": "$seconds"}, "conversation"),
    ("voices", {}, "diffuse_room matrix_mixer room"),
    ("voices", {"filters": [["1", "0.4z^-200"], ["0.3z^-100", "1"]]}, "fir_mixer"),
    ("mixture", {}, "add_noise center non_gaussianity online_auxiva prepare route_mixture whiten"),
    ("mixture", {}, "line_up prepare_close split_bands"),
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
    ("recorders", {}, "merge stack sum synchronise"),
    ("mixture delays", {}, "restore_timing"),
    ("interrupted", {}, "skip_silence"),
    ("sound cuts", {}, "restore_silence"),
    ("faulty", {"fill": True}, "mend_faults"),
    ("mixture turns gaps", {}, "reopen_gaps"),
    ("sources gaps", {}, "bridge_gaps"),
    ("panned panned_components", {}, "follow_panning"),
    ("meeting", {}, "find_talkers"),
    ("meeting turns", {}, "route_talkers"),
    ("mixture at_once", {}, "track_talkers"),
    ("talk", {}, "detect_activity"),
    ("talk turns", {}, "keep_to_turns"),
    ("turns at_once", {}, "diarisation_error"),
    ("spectra", {}, "istft wpe"),
    ("spectra", FIXED, "auxiva fastmnmf ilrma per_bin_ica"),
    ("spectra", FIXED, "complex_fastica davies natural_gradient"),
    ("spectra", {"iterations": 5}, "clustering"),
    ("spectra sources", {}, "masks_from_sources"),
    ("spectra images", {}, "ideal_masks"),
    ("spectra masks", {}, "apply_masks beamformer wiener_filter"),
    ("bands", {}, "join_bands"),
    ("mixture sources", {"spacing": 0.15}, "locate"),
    ("sources directions", {"azimuth": 90, "within": 90}, "select_by_direction"),
    ("separated", {}, "align_permutations own_microphones project_back"),
    ("separated images", {}, "align_by_oracle output_sir"),
    ("separated mixing voices", {}, "cross_talk"),
    ("separated mixing", {}, "performance_matrix"),
    ("sources", {}, "hide_noise loudest_first refine"),
    ("sources mixture", {}, "follow mute_bleed residual"),
    ("sources images", {}, "bss_eval"),
    ("stereo_sources images", {}, "bss_eval_images"),
    ("iterates images", {}, "learning_curve"),
    ("history", {}, "convergence"),
    ("histories", PNG, "plot_convergence"),
    ("turns", PNG, "plot_activity"),
    ("directions", PNG, "plot_directions"),
    ("spectra", PNG, "plot_bin_steps"),
    ("components", PNG, "plot_components"),
    ("mixing", PNG, "plot_performance"),
    ("signals", PNG, "plot_scatter plot_spectra plot_spectrograms plot_waveforms"),
    ("mixture", {"path": "out.wav"}, "write_audio"),
    ("turns", {"path": "out.rttm"}, "write_activity"),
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
        separation = blocks.Auxiva(**FIXED).all_outputs(self.spectra)
        self.separated, self.iterates = separation["sources"], separation["iterates"]
        self.sources = blocks.Istft()(blocks.ProjectBack()(self.separated))
        self.stereo_sources = blocks.Istft()(blocks.ProjectBack(reference="all")(self.separated))
        self.masks = blocks.MasksFromSources()(self.spectra, self.sources)
        self.bands = list(blocks.SplitBands().all_outputs(self.sources).values())
        self.directions = blocks.Locate(spacing=0.15)(self.mixture, self.sources)
        self.components = blocks.Fastica(**FIXED)(self.mixture)
        self.demixing = self.components.record
        self.history = History(np.geomspace(1, 1e-3, round(100 * seconds)), converged=True)
        self.histories = [self.history]
        self.sensors = blocks.Trim(duration=seconds / 10)(self.mixture)  # text is slow
        self._add_conversation()
        self._add_mishaps()
        self._add_files(folder)

    def _add_conversation(self) -> None:
        talk = blocks.Conversation(duration=self.seconds).all_outputs(self.voices)
        self.talk, self.turns = talk["sources"], talk["activity"]
        self.meeting = blocks.AddNoise(snr=30)(blocks.DiffuseRoom()(self.talk))
        self.at_once = blocks.DetectActivity()(self.voices)

    def _add_mishaps(self) -> None:
        """Without these, the blocks that mend a recording would only hand it on."""
        late = 2 * self.mixture.length // 3
        faults.hiss(hissing := self.mixture.data.copy(), late, RATE)
        self.faulty = self.mixture.with_data(hissing)
        self.gaps = blocks.MendFaults().all_outputs(self.faulty)["gaps"]
        self.interrupted = self.mixture.with_data(np.insert(self.mixture.data, [late] * RATE, 0, 1))
        self.sound, self.cuts = blocks.SkipSilence().all_outputs(self.interrupted).values()
        self.delays = Scores({"delay_ms": [0, 100]})
        pannings = np.array([[[1, 0.6], [0.5, 1]], [[1, 1], [0.1, -0.4]]])
        parts = map(np.matmul, pannings, np.hsplit(self.voices.data, [late]))
        self.panned_components = blocks.Fastica()(self.voices.with_data(np.hstack(list(parts))))
        self.panned = blocks.ProjectBack()(self.panned_components)

    def _add_files(self, folder: Path) -> None:
        folder.mkdir()
        self.files = [str(folder / f"{n}.wav") for n in (0, 1)]
        for path, voice in zip(self.files, self.voices.data, strict=True):
            sf.write(path, voice, RATE)
        self.table = str(folder / "table.csv")
        np.savetxt(self.table, self.sensors.data.T, "%.6g", ",")
        self.rttm = str(folder / "turns.rttm")
        activity_files.write(Path(self.rttm), self.turns, "meeting")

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
    shipped = list(registry.builtin_types())
    names = arguments.blocks or shipped
    if unknown := {*names, *ENTRIES} - set(shipped):
        parser.error(f"there is no block {', '.join(sorted(unknown))}")
    if missing := set(shipped) - set(ENTRIES):
        parser.error(f"TABLE has no entry for {', '.join(sorted(missing))}")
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
