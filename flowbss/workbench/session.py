"""All that the workbench does, without its page."""

import os
import secrets
import shlex
import shutil
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, replace
from functools import lru_cache
from importlib import resources
from pathlib import Path
from typing import Any

from flowbss.authoring.paths import confined_to
from flowbss.authoring.run import Run
from flowbss.errors import Fault, FlowError, FlowWarning, listing
from flowbss.recording.files import PathName
from flowbss.recording.inputs import OpenRecording, open_recording
from flowbss.recording.methods import gives_tracks
from flowbss.recording.options import FileOptions
from flowbss.recording.turns import synchronised_start, with_turns_of
from flowbss.values.signals import Signal
from flowbss.wiring import graph_file
from flowbss.wiring.graph import Graph
from flowbss.workbench.document import Document
from flowbss.workbench.draft import Draft
from flowbss.workbench.trials import CancelledError, Progress, Span, Trial

FIRST_SECONDS = 30  # of a recording that is over twice as long


class Session:
    """A graph file that is being edited, the recording in `files`, and the runs to compare.

    `graph` is a path, or a shipped graph's name for a copy in the working directory. The graph's
    sinks write in `output`, and without one they are left out. The rest is as for `separate_files`;
    `plugins` are files that were loaded, for the `command` to name.
    """

    def __init__(
        self,
        graph: PathName,
        files: Iterable[PathName] = (),
        output: PathName | None = None,
        *,
        sync: bool = False,
        seed: int = 0,
        force: bool = False,
        plugins: Sequence[PathName] = (),
        **reading: Any,
    ) -> None:
        found, shipped = graph_file.find(graph), graph_file.shipped_graphs()
        is_copy = found in shipped.values()
        template = found.read_text(encoding="utf-8") if is_copy else ""
        self.document = Document(Path(found.name) if is_copy else found, template)
        self.files = [os.fspath(f) for f in ([files] if isinstance(files, str | Path) else files)]
        Run(seed=seed)  # its checks
        self.output, self.sync, self.seed, self.plugins = output, sync, seed, plugins
        self._force, self._reading = force, FileOptions(**reading)
        # It exists only during a run in which some other block writes, as a plot with a path does.
        self._scratch = self.document.path.with_name(f".flowbss-{secrets.token_hex(6)}")
        self._folder = Path(output or self._scratch)
        self._draft = Draft()
        self._draft = self._retyped()
        self._excerpt = lru_cache(maxsize=1)(self._read)
        self._worker = ThreadPoolExecutor(1)
        self.progress: Progress | None = None  # of the run that is under way
        self.trial: Trial | None = None  # the last
        self.kept: Trial | None = None  # the one to compare it with
        self.duration: float = 0  # of the whole recording
        self.span = self._first_span() if self.files else None

    def confined(self) -> AbstractContextManager[None]:
        """Inside it, a graph reads only in its own folder, the output folder and the `files`."""
        shipped = [str(resources.files(f"flowbss.{part}")) for part in ("graphs", "blocks")]
        return confined_to([self.document.path.parent, self._folder, *self.files, *shipped])

    @property
    def draft(self) -> Draft:
        """The document's text as it stands, checked."""
        if self._draft.text != self.document.text:
            self._draft = self._retyped()
        return self._draft

    def _retyped(self) -> Draft:
        with self.confined():
            return self._draft.retyped(self.document.text, self.document.path)

    @property
    def is_current(self) -> bool:
        """Whether the last run was of the graph and the stretch as they are now."""
        trial, draft = self.trial, self.draft
        now = (draft.graph, self.span)
        return bool(trial and draft.readable and (trial.graph.definition, trial.span) == now)

    @property
    def faults(self) -> list[Fault]:
        """The text's, or else the error that ended its run."""
        if self.trial and self.trial.error and self.is_current and not self.draft.faults:
            return [Fault(self.draft.place_of(self.trial.failed), self.trial.error)]
        return self.draft.faults

    def graph(self) -> Graph:
        with self.confined():
            return Graph.from_yaml(self.document.text, self.document.path)

    def edit(self, change: Callable[[Graph], Graph]) -> list[str]:
        """Make a `change`, such as `lambda graph: graph.remove("dry")`. Returns its warnings."""
        with self.confined(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", FlowWarning)
            self.document.replace(change(self.graph()).to_yaml())
        return [str(each.message) for each in caught if each.category is FlowWarning]

    def start(self) -> "Future[None]":
        """Run what has changed, in the background and in place of any run under way."""
        self._draft = self._retyped()  # the files that it names may have changed too
        if self.draft.faults:
            raise FlowError("the graph has faults: mend them, and then run it")
        self.cancel()
        self.progress = progress = Progress()
        return self._worker.submit(self._run, self.graph(), self.span, progress)

    def cancel(self) -> None:
        """Stop at the running block's next step. What is done by then need not be done again."""
        if self.progress:
            self.progress.cancelled = True

    def _run(self, graph: Graph, span: Span | None, progress: Progress) -> None:
        with self.confined(), suppress(CancelledError):
            if self.kept and self.kept.span != span:  # so that both are heard on the same stretch
                self.kept = self._try(self.kept.graph, span, progress)
            self.trial = self._try(graph, span, progress)
        if self.progress is progress:
            self.progress = None

    def _try(self, graph: Graph, span: Span | None, progress: Progress) -> Trial:
        progress.scores, progress.shares = {}, {}
        run = Run(seed=self.seed, output=self._folder, observer=progress, force=self._force)
        trial = Trial(graph, span, run)
        try:
            with run:
                trial.carry_out(*self._fed(graph, span, run), progress, writes=bool(self.output))
        except CancelledError:
            raise
        except Exception as error:
            trial.fail(error, progress)
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)
        return trial

    def _fed(self, graph: Graph, span: Span | None, run: Run) -> tuple[Graph, dict[str, Signal]]:
        """The graph with any turns that it reads cut to the stretch, and its inputs."""
        if not (inputs := graph.definition.inputs):
            return graph, {}
        if list(inputs.values()) != ["Signal"]:
            raise FlowError(f"only one Signal can be given to a graph here, not {listing(inputs)}")
        if span is None:
            raise FlowError(f"it needs a recording: `flowbss edit {self.document.path} FILE`")
        mixture, start, warned = self._excerpt(span, gives_tracks(graph))
        run.warnings += warned
        for file in self.files:
            run.staging.protect(Path(file))
        graph, _ = with_turns_of(graph, self.files[0], start, mixture.duration, run)
        return graph, dict.fromkeys(inputs, mixture)

    def _read(self, span: Span, tracks: bool) -> tuple[Signal, float, list[str]]:
        """A stretch of the recording, its start in the first file's time, and any warnings."""
        with Run(observer=Progress()) as run:
            opened = self._open(run, tracks, **span._asdict())
            start = span.start + synchronised_start(opened.clocks)
            return opened.recording.whole(), start, run.warnings

    def _open(self, run: Run, tracks: bool, **span: Any) -> OpenRecording:
        return open_recording(self.files, replace(self._reading, **span), run, tracks, self.sync)

    def _first_span(self) -> Span:
        graph = self.draft.graph
        if self.draft.readable and not graph.inputs:
            raise FlowError(f"`{graph.name}` has no `inputs`, so it takes no recording")
        with Run(observer=Progress()) as run:
            whole = self._open(run, "tracks" in graph.outputs, start=0, duration=None)
        self.duration = whole.recording.shape.duration
        rest = self.duration - self._reading.start
        usual = rest if rest <= 2 * FIRST_SECONDS else FIRST_SECONDS
        return Span(self._reading.start, self._reading.duration or usual)

    def command(self) -> str:
        """What to type to run the saved graph, on the whole of any recording."""
        path, output = _argument(self.document.path), _argument(self.output or "out")
        words, options = ["run", path], {"seed": self.seed or None}
        if self.files:
            words = ["separate", *map(_argument, self.files), "--method", path]
            words += ["--sync"] * self.sync
            options |= asdict(replace(self._reading, duration=None)) | {"start": None}
        for name, value in [*options.items(), *(("plugin", file) for file in self.plugins)]:
            words += [] if value is None else [f"--{name}", str(value)]
        return shlex.join(["flowbss", *words, "-o", output])

    def close(self) -> Path | None:
        """End any run. Changes that were not saved go into a new file, which is returned."""
        self.cancel()
        rescued = self.document.rescue()
        self._worker.shutdown()
        return rescued


def _argument(path: PathName) -> str:
    text = os.fspath(path)
    return os.path.join(".", text) if text.startswith("-") else text
