"""Scoring a method on a recording: `bss_eval` pairs its sources up for every other metric."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from flowbss.authoring import catalogue
from flowbss.authoring.block import Block
from flowbss.authoring.run import Run
from flowbss.blocks.metrics.bss_eval import BssEval
from flowbss.blocks.metrics.perceptual import MEASURES
from flowbss.errors import FlowError
from flowbss.io.names import distinct
from flowbss.values.images import Images
from flowbss.values.multichannel import rows_of
from flowbss.values.scores import Scores
from flowbss.values.signals import Signal
from flowbss.wiring.swapping import type_name_of

PORTS = ("estimate", "reference", "mixture")


def metric_from(written: Any) -> Block:
    """From a block, its class, its type's name, or a mapping of `type` and parameters."""
    if isinstance(written, Mapping):
        kind, params = written.get("type"), {k: v for k, v in written.items() if k != "type"}
    else:
        kind, params = written, {}
    block = catalogue.find(type_name_of(kind))
    ports = block.ports()
    taken = {name for name, port in ports.inputs.items() if Signal in port.kinds and not port.many}
    needed = {name for name, port in ports.inputs.items() if port.required}
    gives_scores = any(issubclass(k, Scores) for port in ports.outputs.values() for k in port.kinds)
    if not (gives_scores and "estimate" in taken and needed <= taken.intersection(PORTS)):
        raise FlowError(
            f"`{block.type_name}` is no metric: that needs "
            "`run(self, estimate: Signal, reference: Signal) -> Scores`, and may take `mixture` too"
        )
    return written if isinstance(written, Block) else block(**params)


def by_name(metrics: Sequence[Block], taken: Collection[str]) -> dict[str, Block]:
    """A `bss_eval`, which may be one of the `metrics`, and then the others, under free names."""
    ordered = sorted(metrics, key=lambda metric: not isinstance(metric, BssEval))
    if not (ordered and isinstance(ordered[0], BssEval)):
        ordered.insert(0, BssEval())
    names = distinct((metric.type_name for metric in ordered), lambda name: name in taken)
    return dict(zip(names, ordered, strict=True))


def with_figures(block: Block, figures: Sequence[str]) -> Block:
    """`block`, and if it is a `bss_eval`, with the measures of speech that `figures` names."""
    names = {figure.rpartition(".")[2].removesuffix("_gain") for figure in figures}
    if not isinstance(block, BssEval) or not (asked := names & MEASURES.keys()):
        return block
    stated: dict[str, Any] = block.model_dump(exclude_unset=True)
    stated["also"] = sorted({*block.also, *asked})
    return type(block)(**stated)


def score(
    metrics: Mapping[str, Block], estimate: Signal, reference: Signal, mixture: Signal, run: Run
) -> dict[str, Any]:
    """The Scores of each of the `metrics` by name. The first is the `bss_eval`."""
    (first, scorer), *others = metrics.items()
    assert isinstance(scorer, BssEval)
    given = {"estimate": estimate, "reference": reference, "mixture": mixture}
    scores = run.call(first, scorer, given)
    outputs = {first: scores["out"]}
    for name, metric in others:
        ports = metric.ports().inputs
        paired = {role: _sources(given[role], outputs[first][role]) for role in PORTS[:2]}
        if "reference" not in ports or Images not in ports["reference"].kinds:
            paired = {role: at_microphone(each, scorer.microphone) for role, each in paired.items()}
        wired = {role: value for role, value in (given | paired).items() if role in ports}
        values = run.call(name, metric, wired).values()
        outputs[name] = next((value for value in values if isinstance(value, Scores)), None)
    return outputs


def at_microphone(sources: Signal, microphone: int) -> Signal:
    """One channel for each source."""
    if (width := sources.channels_per_source) == 1:
        return sources
    return Images(sources.data.reshape(-1, width, sources.length), sources.rate).at(microphone)


def _sources(signal: Signal, order: Any) -> Signal:
    width = signal.channels_per_source
    data = signal.data[rows_of(order, width)]
    return Signal(data, signal.rate, projected=signal.projected, channels_per_source=width)
