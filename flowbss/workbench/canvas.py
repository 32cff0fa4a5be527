"""The pane with the picture of one level of the graph."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from nicegui import html

from flowbss.errors import Fault
from flowbss.views.drawing import level_of, to_svg
from flowbss.workbench.forms import is_rewirable
from flowbss.workbench.widgets import box, button, data_of, markup

if TYPE_CHECKING:
    from flowbss.workbench.page import Page


class Canvas:
    def __init__(self, page: "Page") -> None:
        self._page, self._session = page, page.session
        self._trail, self._picture = box("trail"), markup("picture")
        # A click would be lost when it ends an edit in the form, which draws the picture anew.
        self._picture.on("pointerup", self._point, js_handler=data_of("block", "wire"))
        self._picture.on("dblclick", lambda: page.open(page.block), args=[])

    def _point(self, event: Any) -> None:
        if "wire" in event.args:
            self._page.listen(event.args["wire"])
        else:
            self._page.choose(event.args.get("block", ""))

    def show(self, faults: list[Fault], seconds: Mapping[str, float] | None) -> None:
        page, draft = self._page, self._session.draft
        diagram = level_of(draft.graph, draft.plan, faults, page.level, seconds)
        self._picture.content = to_svg(diagram)
        is_own = is_rewirable(draft.graph, page.level)
        if page.changed("trail", page.level, is_own):
            with self._trail.clear():
                self._build_trail(page.level, is_own)

    def _build_trail(self, level: str, is_own: bool) -> None:
        button(self._session.document.path.stem, partial(self._page.open, ""), "step")
        for step in _levels(level) if level else ():
            html.span("/")
            button(step.rpartition(".")[2], partial(self._page.open, step), "step")
        if not is_own:
            embed = partial(self._page.edit, lambda graph: graph.embed(level))
            button("Copy in to rewire", embed, "embed", "Write this subgraph out in the file")

    def mark(self) -> None:
        """Show what is chosen, how far the run has got, and what the last one did not repeat."""
        page, progress, trial = self._page, self._session.progress, self._session.trial
        shares = dict(progress.shares) if progress else {}
        fresh = trial.run.seconds.keys() - trial.run.reused if trial else ()
        marks = {
            "block": page.block,
            "wire": page.wire,
            "shares": {level: share for block, share in shares.items() for level in _levels(block)},
            "fresh": sorted({level for block in fresh for level in _levels(block)}),
            "stale": not self._session.draft.readable,
        }
        if page.changed("marks", marks):
            self._picture.client.run_javascript(f"markGraph({json.dumps(marks)})")


def _levels(block: str) -> Iterator[str]:
    """`a`, `a.b` and `a.b.c` for `a.b.c`."""
    return accumulate(block.split("."), "{}.{}".format)
