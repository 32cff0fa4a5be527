"""The pane in which a wire is heard, in the last run and in the one that was kept."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import TYPE_CHECKING

from nicegui import background_tasks, html, ui

from flowbss.wiring import choices
from flowbss.workbench.draft import has_wire
from flowbss.workbench.forms import is_rewirable
from flowbss.workbench.listening import outcome_html, wire_html
from flowbss.workbench.trials import Trial
from flowbss.workbench.widgets import box, button, enable, markup, picker

if TYPE_CHECKING:
    from flowbss.workbench.page import Page

_painter = ThreadPoolExecutor(1)


class Monitor:
    """Both sides are on the page, so that the browser can switch between them as they play."""

    def __init__(self, page: "Page") -> None:
        self._page, self._session = page, page.session
        self._wanted: dict[ui.html, tuple[Trial | None, str]] = {}
        self._painted: dict[ui.html, tuple[Trial | None, str]] = {}
        self._compared: tuple[Trial | None, Trial | None] = (None, None)
        with box("title") as self._title:
            self._name = ui.label().classes("wire-name")
            self._kind = ui.label().classes("time")
        with box("compare"):
            with box("sides") as self._sides:
                html.button("A", title="The kept run (key A)").props("data-side=a")
                html.button("B", title="The last run (key B)").props("data-side=b")
            self._keep = button("Keep as A", self._keep_trial, hint="To compare later runs with")
            self._drop = button("Drop A", self._drop_trial)
            self._insert = picker("Insert a block", [], None, self._insert_block, with_input=True)
            self._insert.classes("insert").props(
                'placeholder=Insert menu-anchor="bottom right" menu-self="top right"'
            )
        with box("wire-view"):
            self._views = markup("side side-a"), markup("side side-b")
            self._outcome = markup("outcome-of-run")

    def show_wire(self) -> None:
        draft, wire = self._session.draft, self._page.wire
        exists = has_wire(draft.plan, wire)
        kind = draft.plan.outlet(wire).kind if exists else None
        self._name.text, self._kind.text = wire or "No wire", kind.__name__ if kind else ""
        self._insert.set_options(choices.readers_of(kind), value=None)
        self._insert.visible = exists and is_rewirable(draft.graph, self._page.wire_level)

    def show_runs(self) -> None:
        trial, kept, wire = self._session.trial, self._session.kept, self._page.wire
        enable(self._keep, trial and trial is not kept and not trial.error)
        self._sides.visible = self._drop.visible = kept is not None
        for view, side in zip(self._views[::-1], (trial, kept), strict=True):
            if self._wanted.get(view) != (side, wire):
                self._wanted[view] = side, wire
                background_tasks.create(self._paint(view, side, wire))
        self._title.classes(replace="title" + " behind" * (self._painted != self._wanted))
        if self._compared != (trial, kept):
            self._compared = trial, kept
            self._outcome.content = outcome_html(trial, kept) if trial else ""

    async def _paint(self, view: ui.html, trial: Trial | None, wire: str) -> None:
        def painted() -> str:
            if not (trial and wire and self._wanted[view] == (trial, wire)):
                return ""
            with self._session.confined():
                return wire_html(trial, trial.counterpart(wire, plan))

        plan = self._session.draft.plan
        content = await asyncio.get_running_loop().run_in_executor(_painter, painted)
        if self._wanted[view] == (trial, wire):
            view.content, self._painted[view] = content, (trial, wire)
            self.show_runs()

    def _insert_block(self, kind: str | None) -> None:
        if kind is None:
            return
        page, taken = self._page, self._session.draft.plan.outlets
        prefix = page.wire_level and f"{page.wire_level}."
        names = (prefix + (f"{kind}_{n}" if n > 1 else kind) for n in count(1))
        name, wire = next(name for name in names if name not in taken), page.wire
        self._insert.value = None
        if page.edit(lambda graph: graph.insert(name, kind, on=wire)):
            page.choose(name)
            page.listen(name if self._session.draft.plan.outlets.get(name) else wire)

    def _keep_trial(self) -> None:
        self._session.kept = self._session.trial
        self._page.refresh()

    def _drop_trial(self) -> None:
        self._session.kept = None
        self._page.refresh()
