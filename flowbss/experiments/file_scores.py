"""Scoring files of separated sources against files of true ones, as `flowbss score` does."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from flowbss.blocks.metrics.bss_eval import BssEval
from flowbss.blocks.metrics.bss_eval_images import BssEvalImages
from flowbss.blocks.sources.read_audio import ReadAudio
from flowbss.errors import FlowError
from flowbss.experiments.source_files import channels_of, channels_per_source
from flowbss.values.scores import Scores


class FileScores(NamedTuple):
    """One table twice: with the sources by their numbers, and by their files."""

    numbered: Scores
    named: Scores


def score_files(
    estimate: list[str],
    reference: list[str],
    mixture: list[str] | None,
    *,
    images: bool | None,
    window: float | None,
    also: list[Any],
) -> FileScores:
    """By `bss_eval`, or by `bss_eval_images` if each file is a source at several microphones."""
    files = {"estimate": estimate, "reference": reference}
    signals = {
        role: ReadAudio(path=paths)().relabelled(
            channels_per_source=channels_per_source(paths, images, mixture or ())
        )
        for role, paths in files.items()
    }
    as_images = all(signal.channels_per_source > 1 for signal in signals.values())
    if as_images and also:
        raise FlowError("--also is for sources of one channel, but these have several")
    if window is not None and not as_images:
        raise FlowError("--window is for sources of several channels: give a file for each")
    scorer = BssEvalImages(window=window) if as_images else BssEval(also=also)
    scores = scorer(*signals.values(), mixture and ReadAudio(path=mixture)())
    labels = {}
    for role in scores.labels:
        names = files[role] if signals[role].channels_per_source > 1 else _channels(files[role])
        labels[role] = [names[n] for n in scores[role]]
    return FileScores(scores, Scores(scores.figures, labels))


def _channels(paths: Sequence[str]) -> list[str]:
    """A name for each: its file's, with `:0` and so on where that has several."""
    return [
        f"{path}:{n}" if count > 1 else path
        for path, count in zip(paths, channels_of(paths), strict=True)
        for n in range(count)
    ]
