"""Files in, files out: `flowbss separate` and `flowbss apply`, as functions."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from flowbss.authoring.observer import Observer
from flowbss.authoring.run import Run
from flowbss.errors import FlowError
from flowbss.io.demixer_files import LinearDemixer
from flowbss.recording import probes
from flowbss.recording.demixing import apply_demixer, demixed_shape
from flowbss.recording.driver import aliases_of_sources, separate_piecewise
from flowbss.recording.inputs import open_recording
from flowbss.recording.inspection import Inspection
from flowbss.recording.methods import Method, configured, expected_shape, gives_tracks
from flowbss.recording.options import Channels, FileOptions
from flowbss.recording.results import RecordingResult
from flowbss.recording.turns import synchronised_start, with_turns_of
from flowbss.values.devices import Device
from flowbss.views.plots.pictures import write_pictures
from flowbss.wiring.graph import Graph

PathName = str | os.PathLike[str]


def separate_files(
    files: PathName | Iterable[PathName],
    output: PathName,
    *,
    method: Method = "auto",
    sources: int | None = None,
    images: bool = False,
    activity: PathName | None = None,
    format: str | None = None,
    start: float = 0,
    duration: float | None = None,
    channels: Channels | None = None,
    rate: float | None = None,
    sync: bool = False,
    save_demixer: PathName | None = None,
    probe: str | Iterable[str] = (),
    report: bool | str = False,
    seed: int = 0,
    threads: int | None = None,
    device: Device = "cpu",
    observer: Observer | None = None,
    force: bool = False,
    **params: Any,
) -> RecordingResult:
    """Separate one recording of any length into the folder `output`, as `flowbss separate` does.

    The keywords are the command's options, and any other sets one of the method's `params`.
    `report` may be the text that the page gives as the way to repeat the run. The result has every
    output of the method by name, and with `sync` also `clocks`.
    """
    graph, paths = configured(method, sources, images, params, activity), as_paths(files)
    options = FileOptions(format, start, duration, channels, rate)
    with Run(
        seed=seed, output=output, threads=threads, device=device, observer=observer, force=force
    ) as run:
        title = ", ".join(PurePath(path).name for path in paths[:3]) + ", …" * (len(paths) > 3)
        inspection = Inspection(graph, run, probe, report, title)
        outputs = separate_recording(graph, paths, options, run, save_demixer, sync)
        inspection.write(outputs)
    return RecordingResult(outputs, run)


def apply(
    demixer: PathName,
    files: PathName | Iterable[PathName],
    output: PathName,
    *,
    format: str | None = None,
    start: float = 0,
    duration: float | None = None,
    channels: Channels | None = None,
    rate: float | None = None,
    threads: int | None = None,
    observer: Observer | None = None,
    force: bool = False,
) -> RecordingResult:
    """Separate a recording with the demixer saved in a file, as `flowbss apply` does."""
    paths, options = as_paths(files), FileOptions(format, start, duration, channels, rate)
    with Run(output=output, threads=threads, observer=observer, force=force) as run:
        with run.step("read") as context:
            saved = LinearDemixer.load(context.input_file(os.fspath(demixer)))
        named = dict(zip(_stems(paths), paths, strict=True))
        if len(named) == len(paths) and sorted(named) == sorted(saved.files):
            paths = [named[name] for name in saved.files]
        recording, destination, _ = open_recording(paths, options, run, saved.tracks)
        destination.check(demixed_shape(saved, recording.shape))
        with run.step("demix") as context:
            outputs = {"sources": apply_demixer(saved, recording, context, run.staging.folder)}
        destination.write(outputs)
        run.staging.renew(probes.FOLDER)
    return RecordingResult(outputs, run)


def separate_recording(
    graph: Graph,
    paths: Sequence[str],
    options: FileOptions,
    run: Run,
    save_demixer: PathName | None = None,
    sync: bool = False,
) -> dict[str, Any]:
    """Read, separate and write, refusing before the work starts whatever could not be written."""
    aliases = aliases_of_sources(graph)
    if sync and save_demixer:
        raise FlowError(
            "a demixer holds only for files that line up to the sample, which separate recorders' "
            "never do twice: leave out --save-demixer, and separate each recording with --sync"
        )
    recording, destination, clocks = open_recording(paths, options, run, gives_tracks(graph), sync)
    start = options.start + synchronised_start(clocks)
    graph, talkers = with_turns_of(graph, paths[0], start, recording.shape.duration, run)
    kinds = {name: outlet.kind for name, outlet in graph.plan().outputs.items()}
    destination.check(
        expected_shape(graph, recording.shape), kinds, talkers if "activity" in kinds else ()
    )
    run.observer.gave("", {"mixture": recording})  # a plan's name for the graph's own input
    demixer_file = None
    if save_demixer:
        demixer_file = run.staging.stage(Path(save_demixer).absolute())
    outputs, demixer = separate_piecewise(graph, recording, run, run.staging.folder)
    if demixer_file:
        replace(demixer(), files=_stems(paths)).save(demixer_file)
    destination.write({k: v for k, v in outputs.items() if k == "sources" or k not in aliases})
    write_pictures(run)
    return outputs | ({"clocks": clocks} if clocks else {})


def as_paths(files: PathName | Iterable[PathName]) -> list[str]:
    """One file or several, as a list."""
    given = [files] if isinstance(files, str | os.PathLike) else list(files)
    if not given or not all(isinstance(file, str | os.PathLike) for file in given):
        raise FlowError("name one file or a list of files; for an array, use `flowbss.separate`")
    return [os.fspath(file) for file in given]


def _stems(paths: Sequence[str]) -> tuple[str, ...]:
    return tuple(PurePath(path).stem for path in paths)
