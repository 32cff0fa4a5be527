"""What each stage and heuristic of `auto` gains: it is switched off, and the scenes are run again.

    python benchmarks/stages.py
    python benchmarks/stages.py --scenes FOLDER/* --only refine harmonics

A scene is a folder with `mix.wav` and `refs.wav`. The stages that separate are told the number of
sources, and are scored on the scenes that reach them. Those that count are scored on every scene.
"""

import argparse
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import scenes

from flowbss import Graph
from flowbss.blocks.activity.candidates import SAME_TALKER

ALIGNMENT = "flowbss.numerics.alignment"
CANCELLING = "flowbss.blocks.frequency.finishing.cancelling"
MASKS, ACTIVITY = "flowbss.blocks.frequency.masks.", "flowbss.blocks.activity."
CLUSTERING, WIENER = MASKS + "clustering", MASKS + "wiener_filter"
WHITE_BAND, FINDING = MASKS + "white_band.WhiteBand", ACTIVITY + "find_talkers"
FINDER = "talk"
BRANCHES = "chorus", "crowd", "turns", "walk"


class Stage(NamedTuple):
    """Switched off by other `params` of its `block`, by `patches` of code, by taking the result
    from an `earlier` wire, or else by removal."""

    name: str
    block: str
    params: Mapping[str, Any] = {}
    patches: Mapping[str, Any] = {}
    earlier: str = ""
    guided: bool = False  # it is measured with the true turns, as `--activity` gives them
    counts: bool = False  # it is scored by the count, and not by SDR

    def run_without(self, graph: Graph, wire: str, inputs: dict) -> Any:
        if self.earlier:
            return graph.probe(self.earlier, inputs)
        for name, value in self.params.items():
            graph = graph.set(f"{self.block}.{name}", value)
        if self.patches:
            graph = with_new_wire(graph, self.block, f"without_{STAGES.index(self)}")
        elif not self.params:
            graph = graph.remove(self.block)
        with ExitStack() as stack:
            for target, value in self.patches.items():
                stack.enter_context(patch(target, value))
            return graph.probe(wire, inputs)


def with_new_wire(graph: Graph, block: str, name: str) -> Graph:
    """The cache knows nothing of patches. A new wire into `block` has all from there run again."""
    *outer, inner = block.split(".")
    nodes = (graph.definition.nodes[outer[0]].graph if outer else graph.definition).nodes
    wire = next(nodes[inner].all_wires())
    return graph.insert(".".join([*outer, name]), "merge", on=wire, before=block)


def ignoring(feature: int, usual: float) -> dict[str, Any]:
    """Every pair of candidates counts as `usual` in that one of their `pair_features`."""
    weights, bias = SAME_TALKER
    others = np.where(np.arange(len(weights)) == feature, 0, weights)
    return {ACTIVITY + "candidates.SAME_TALKER": (others, bias + usual * weights[feature])}


def no_neighbours(band: Any, masks: np.ndarray) -> np.ndarray:
    return masks.mean(axis=0, keepdims=True)


def setting(module: str, **values: Any) -> dict[str, Any]:
    return {f"{module}.{name}": value for name, value in values.items()}


def counting(name: str, patches: Mapping[str, Any]) -> Stage:
    return Stage(name, FINDER, patches=patches, counts=True)


def patched(name: str, block: str, module: str, **values: Any) -> Stage:
    return Stage(name, block, patches=setting(module, **values))


LOUD_POINTS_ONLY = setting(ACTIVITY + "paths", ONSET_SHARE=1)
LOUD_POINTS_ONLY |= setting(MASKS + "follow", EM_LOUDNESS=0, WIENER_LOUDNESS=1)
STAGES = [
    Stage("first alignment", "chorus.align"),
    patched("harmonics", "chorus.align", ALIGNMENT, PITCH_WEIGHT=0),
    patched("levels", "chorus.align", ALIGNMENT, LEVEL_PASSES=0),
    Stage("ilrma", "chorus.ilrma"),
    Stage("ilrma's heuristics", "chorus.ilrma", {"heuristics": False}),
    Stage("second alignment", "chorus.again"),
    Stage("refine", "chorus.refine"),
    patched("likely lags", "chorus.refine", CANCELLING, LAG_SECONDS=np.inf, LEAD_SECONDS=np.inf),
    patched("ridge on notes", "chorus.refine", CANCELLING, _ridge=np.ones_like),
    Stage("hide_noise", "chorus.room"),
    Stage("follow", "chorus.moves"),
    Stage("keep_to_turns", "chorus.gate"),
    patched("consistency", "crowd.masks", CLUSTERING, CONSISTENT_ROUNDS=0),
    patched("neighbours' priors", "crowd.masks", WHITE_BAND, near_bins=no_neighbours),
    Stage("second Wiener filter", "crowd.again", earlier="crowd.istft"),
    Stage("Wiener refinements", "turns.masks", {"refinements": 0}),
    patched("sparsity", "turns.masks", WIENER, SPARSITY=1e-6),
    patched("smoothing in time", "turns.masks", WIENER, NEXT_FRAME=0),
    patched("smoothing in frequency", "turns.masks", WIENER, NEXT_BIN=0),
    patched("overestimate", "turns.masks", WIENER, OVERESTIMATE=1),
    patched("background's cap", "turns.masks", CLUSTERING, HEADROOM=1e12),
    patched("neighbours' priors", "turns.masks", WHITE_BAND, near_bins=no_neighbours),
    patched("echoes after a turn", "turns.masks", CLUSTERING, ECHO_SECONDS=0)._replace(guided=True),
    patched("uncrossing", "walk.paths", ACTIVITY + "paths", MET=2),
    patched("inertia", "walk.paths", ACTIVITY + "paths", INERTIA=1e-6),
    Stage("faint points", "walk.paths", patches=LOUD_POINTS_ONLY),
    Stage("follow", "walk.moves"),
    counting("echoes in merging", ignoring(1, usual=0.3)),
    counting("pitch in merging", ignoring(2, usual=0.7)),
    counting("low bins in seeding", setting(ACTIVITY + "seeds", STEADY_HZ=np.inf)),
    counting("dropping clicks", setting(ACTIVITY + "candidates", SYLLABLE=0)),
    counting("second opinion", setting(FINDING, _take_no_turns=lambda _: False)),
    counting("its fewer sources", setting(FINDING, are_enough=lambda _: False)),
    counting("its doubt in noise", setting(FINDING, NOISINESS=0)),
    counting("its synchrony", setting(ACTIVITY + "independence", ONE_VOICE=0)),
    counting("its held notes", setting(ACTIVITY + "independence", HELD_NOTES=np.inf)),
]


def own_scenes() -> Iterator[scenes.Scene]:
    yield from (scenes.made(*shape, 12, rt60=0.35) for shape in ((2, 2), (3, 3), (2, 4), (3, 2)))
    yield from (scenes.conversation(3, microphones, 30) for microphones in (2, 4))


def gains(scene: scenes.Scene, stages: list[Stage]) -> Iterator[tuple[int, float]]:
    """For the index of each stage that runs: the dB that it adds, or 1 if it rights the count."""
    auto, inputs = Graph.load("auto"), {"mixture": scene.mixture}
    for branch in BRANCHES:
        auto = auto.embed(branch)
    count = scene.references.channels
    told = auto.set("sources", count)

    def score(found: Any, stage: Stage) -> float:
        if stage.counts:
            return float(found.sources == count)
        return scene.gains(found.data)["sdr_gain"]

    whole: dict[tuple[bool, bool], float] = {}
    for index, stage in enumerate(stages):
        graph, wire = (auto, FINDER) if stage.counts else (told, "result")
        if stage.guided:
            if not scene.turns_file or count == 1:
                continue
            graph = auto.set("activity", str(scene.turns_file))
        if graph.probe(stage.block, inputs) is not None:
            if (kind := (stage.counts, stage.guided)) not in whole:
                whole[kind] = score(graph.probe(wire, inputs), stage)
            yield index, whole[kind] - score(stage.run_without(graph, wire, inputs), stage)


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("--scenes", type=Path, nargs="+")
    parser.add_argument("--only", nargs="+", help="names of stages, or of their blocks")
    given = parser.parse_args()
    stages = [stage for stage in STAGES if not given.only or {*stage[:2]} & {*given.only}]
    warnings.simplefilter("ignore")
    rows: list[list[float]] = [[] for _ in stages]
    for scene in map(scenes.at, given.scenes) if given.scenes else own_scenes():
        for index, gain in gains(scene, stages):
            rows[index].append(gain)
    for stage, row in zip(stages, rows, strict=True):
        if row and stage.counts:
            figures = f"rights {row.count(1)} counts and spoils {row.count(-1)}"
        elif row:
            figures = f"{np.mean(row):+.2f} dB, from {min(row):+.1f} to {max(row):+.1f}"
        else:
            continue
        print(f"{stage.block:<14} {stage.name:<22} {len(row):3} scenes  {figures}")


if __name__ == "__main__":
    main()
