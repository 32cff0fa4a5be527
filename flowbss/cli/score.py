"""`flowbss score`."""

import json
from typing import Annotated, Any

from typer.core import TyperCommand

from flowbss.cli import options
from flowbss.cli.options import flag, option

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
    reference: Annotated[list[str], option("FILE...", "The true sources.")],
    estimate: Annotated[list[str], option("FILE...", "The separated sources, in any order.")],
    mixture: Annotated[list[str] | None, option("FILE...", "Adds the gains over it.")] = None,
    images: Annotated[
        bool | None,
        flag(
            "--images/--no-images",
            "Whether each file is one source at several microphones, or each channel a source. "
            "By default, several files with the same number of channels are a source each.",
        ),
    ] = None,
    window: Annotated[
        float | None,
        option("SECONDS", "For images: the median over such windows. museval's default is 1."),
    ] = None,
    also: Annotated[str | None, option("NAME,...", "Add stoi, pesq or both.")] = None,
    as_json: options.Json = False,
) -> None:
    """Score separated files against their references.

    It gives SDR, SIR, SAR and SI-SDR in dB, or for stereo sources BSS Eval's images form.
    """
    from flowbss.experiments.file_scores import score_files

    measures = also.split(",") if also else []
    scores = score_files(estimate, reference, mixture, images=images, window=window, also=measures)
    print(
        json.dumps(scores.numbered.to_json(), indent=2, allow_nan=False)
        if as_json
        else scores.named
    )
