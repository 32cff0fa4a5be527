"""`flowbss score`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer.core import TyperCommand

from flowbss.cli import options
from flowbss.cli.options import option

LISTS = ("--reference", "--estimate", "--mixture")


class ListOptions(TyperCommand):
    """Reads `--reference a b` as `--reference a --reference b`, so that wildcards work."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        name = ""
        for argument in args:
            if argument.startswith("-"):
                name = argument.partition("=")[0]
            elif name in LISTS and spread[-1] != name:
                spread.append(name)
            spread.append(argument)
        return super().parse_args(ctx, spread)


def score(
    reference: Annotated[list[str], option("FILE...", "The true sources, one a channel.")],
    estimate: Annotated[list[str], option("FILE...", "The separated sources, in any order.")],
    mixture: Annotated[
        list[str] | None, option("FILE...", "Adds the gains over its first channel.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Give SDR, SIR, SAR and SI-SDR in dB, and which estimate is which source."""
    from flowbss.blocks.metrics.bss_eval import BssEval
    from flowbss.blocks.sources.read_audio import ReadAudio
    from flowbss.values.scores import Scores

    truth, found = ReadAudio(path=reference)(), ReadAudio(path=estimate)()
    scores = BssEval()(found, truth, mixture and ReadAudio(path=mixture)())
    if as_json:
        print(json.dumps(scores.to_json(), indent=2, allow_nan=False))
        return
    labels = {}
    for role, paths in (("reference", reference), ("estimate", estimate)):
        names = [name for path in paths for name in _channel_names(path)]
        labels[role] = [names[n] for n in scores[role]]
    print(Scores(scores.figures, labels))


def _channel_names(path: str) -> list[str]:
    from flowbss.io.audio.reading import AudioFile

    count = AudioFile(Path(path), duration=1).shape.channels
    return [f"{path}:{n}" for n in range(count)] if count > 1 else [path]
