"""What `--probe` and `--report` add to a run."""

from collections.abc import Iterable, Mapping
from typing import Any

from flowbss.authoring.run import Run
from flowbss.recording.probes import attach_probes, write_probes
from flowbss.wiring.graph import Graph


class Inspection:
    """Made before `graph` runs, so that it can observe it. `write` then adds its files to the run.

    If `report` is text, the page gives it as the way to repeat the run.
    """

    def __init__(
        self, graph: Graph, run: Run, wires: str | Iterable[str], report: bool | str, title: str
    ) -> None:
        attach_probes(graph, wires, run)
        self._run, self._page = run, None
        if report:
            from flowbss.views.report.runs import RunReport

            self._page = RunReport(graph, run, title, report if isinstance(report, str) else "")

    def write(self, outputs: Mapping[str, Any]) -> None:
        probes = write_probes(self._run)
        if self._page:
            self._page.write(outputs, probes)
