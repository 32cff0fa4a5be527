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
from flowbss.blocks import AddNoise, Conversation, DiffuseRoom
from flowbss.blocks.activity.candidates import SAME_TALKER

ALIGNMENT = "flowbss.numerics.alignment."
CANCELLING = "flowbss.blocks.frequency.finishing.cancelling."
MASKS = "flowbss.blocks.frequency.masks."
ACTIVITY = "flowbss.blocks.activity."
COUNTER = "talk"
BRANCHES = "chorus", "crowd", "turns", "walk"


class Stage(NamedTuple):
    """Switched off by other `params` of its `block`, by `patches` of code, or else by removal."""

    name: str
    block: str
    params: Mapping[str, Any] = {}
    patches: Mapping[str, Any] = {}

    def run_without(self, graph: Graph, wire: str, inputs: dict) -> Any:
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


NO_NEIGHBOURS = {MASKS + "white_band.WhiteBand.near_bins": no_neighbours}
ANY_LAG = {CANCELLING + name: np.inf for name in ("LAG_SECONDS", "LEAD_SECONDS")}
STAGES = [
    Stage("first alignment", "chorus.align"),
    Stage("harmonics", "chorus.align", patches={ALIGNMENT + "PITCH_WEIGHT": 0}),
    Stage("levels", "chorus.align", patches={ALIGNMENT + "LEVEL_PASSES": 0}),
    Stage("ilrma", "chorus.ilrma"),
    Stage("ilrma's heuristics", "chorus.ilrma", {"heuristics": False}),
    Stage("second alignment", "chorus.again"),
    Stage("inertia", "chorus.again", {"inertia": 0}),
    Stage("refine", "chorus.refine"),
    Stage("likely lags", "chorus.refine", patches=ANY_LAG),
    Stage("ridge on notes", "chorus.refine", patches={CANCELLING + "_ridge": np.ones_like}),
    Stage("hide_noise", "chorus.room"),
    Stage("follow", "chorus.moves"),
    Stage("keep_to_turns", "chorus.gate"),
    Stage("consistency", "crowd.masks", patches={MASKS + "clustering.CONSISTENT_ROUNDS": 0}),
    Stage("neighbours' priors", "crowd.masks", patches=NO_NEIGHBOURS),
    Stage("Wiener refinements", "turns.masks", {"refinements": 0}),
    Stage("neighbours' priors", "turns.masks", patches=NO_NEIGHBOURS),
    Stage("echoes after a turn", "turns.masks", patches={MASKS + "clustering.ECHO_SECONDS": 0}),
    Stage("overestimate", "turns.masks", patches={MASKS + "wiener_filter.OVERESTIMATE": 1}),
    Stage("sparsity", "turns.masks", patches={MASKS + "wiener_filter.SPARSITY": 1e-6}),
    Stage("follow", "walk.moves"),
    Stage("echoes in merging", COUNTER, patches=ignoring(1, usual=0.3)),
    Stage("pitch in merging", COUNTER, patches=ignoring(2, usual=0.7)),
    Stage(
        "second opinion",
        COUNTER,
        patches={ACTIVITY + "find_talkers._take_no_turns": lambda _: False},
    ),
]


def own_scenes() -> Iterator[scenes.Scene]:
    yield from (scenes.made(*shape, 12, rt60=0.35) for shape in ((2, 2), (3, 3), (2, 4), (3, 2)))
    for microphones in (2, 4):
        voices = Conversation()(scenes.talkers(3, 12, 16_000))
        mixed = DiffuseRoom(microphones=microphones).all_outputs(voices)
        yield scenes.Scene("meeting", AddNoise(snr=20)(mixed["mixture"]), mixed["images"].at(0))


def gains(scene: scenes.Scene, stages: list[Stage]) -> Iterator[tuple[int, float]]:
    """For the index of each stage that runs: the dB that it adds, or 1 if it rights the count."""
    auto, inputs = Graph.load("auto"), {"mixture": scene.mixture}
    for branch in BRANCHES:
        auto = auto.embed(branch)
    count = scene.references.channels
    told = auto.set("sources", count)

    def score(found: Any, stage: Stage) -> float:
        if stage.block == COUNTER:
            return float(found.sources == count)
        return scene.gains(found.data)["sdr_gain"]

    whole: dict[str, float] = {}
    for index, stage in enumerate(stages):
        graph, wire = (auto, COUNTER) if stage.block == COUNTER else (told, "result")
        if graph.probe(stage.block, inputs) is not None:
            if wire not in whole:
                whole[wire] = score(graph.probe(wire, inputs), stage)
            yield index, whole[wire] - score(stage.run_without(graph, wire, inputs), stage)


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("--scenes", type=Path, nargs="+")
    parser.add_argument("--only", nargs="+", help="names of stages, or of their blocks")
    given = parser.parse_args()
    stages = [stage for stage in STAGES if not given.only or {*stage[:2]} & {*given.only}]
    folders = (next(scenes.in_folder(path.parent, [path.name])) for path in given.scenes or ())
    warnings.simplefilter("ignore")
    rows: list[list[float]] = [[] for _ in stages]
    for scene in folders if given.scenes else own_scenes():
        for index, gain in gains(scene, stages):
            rows[index].append(gain)
    for stage, row in zip(stages, rows, strict=True):
        if row and stage.block == COUNTER:
            figures = f"rights {row.count(1)} counts and spoils {row.count(-1)}"
        elif row:
            figures = f"{np.mean(row):+.2f} dB, from {min(row):+.1f} to {max(row):+.1f}"
        else:
            continue
        print(f"{stage.block:<14} {stage.name:<22} {len(row):3} scenes  {figures}")


if __name__ == "__main__":
    main()
