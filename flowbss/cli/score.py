"""`flowbss score`."""

import json
from typing import Annotated, Any

from typer.core import TyperCommand

from flowbss.cli import options
from flowbss.cli.options import flag, option
from flowbss.errors import FlowError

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
    """Give SDR, SIR, SAR and SI-SDR in dB, or for stereo sources BSS Eval's images form."""
    from flowbss.blocks.metrics.bss_eval import BssEval
    from flowbss.blocks.metrics.bss_eval_images import BssEvalImages
    from flowbss.blocks.sources.read_audio import ReadAudio
    from flowbss.io.audio.sources import channels_per_source
    from flowbss.values.scores import Scores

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
    wanted = {"also": also.split(",")} if also else {}
    scorer = BssEvalImages(window=window) if as_images else BssEval(**wanted)  # type: ignore[arg-type]
    scores = scorer(*signals.values(), mixture and ReadAudio(path=mixture)())
    if as_json:
        print(json.dumps(scores.to_json(), indent=2, allow_nan=False))
        return
    labels = {}
    for role in scores.labels:
        names = files[role] if signals[role].channels_per_source > 1 else _channels(files[role])
        labels[role] = [names[n] for n in scores[role]]
    print(Scores(scores.figures, labels))


def _channels(paths: list[str]) -> list[str]:
    from flowbss.io.audio.sources import channels_of

    return [
        f"{path}:{n}" if count > 1 else path
        for path, count in zip(paths, channels_of(paths), strict=True)
        for n in range(count)
    ]
