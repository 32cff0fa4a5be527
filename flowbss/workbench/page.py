"""The page: the text and a form on the left, the picture in the middle, and a wire on the right.

All its state is the session's, but for what is chosen. `refresh` brings the page in line with it.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future

from nicegui import background_tasks, ui

from flowbss.errors import FlowError
from flowbss.wiring.graph import Graph
from flowbss.workbench.canvas import Canvas
from flowbss.workbench.draft import has_wire
from flowbss.workbench.editor import Editor
from flowbss.workbench.forms import form_of
from flowbss.workbench.inspector import Inspector
from flowbss.workbench.monitor import Monitor
from flowbss.workbench.session import Session
from flowbss.workbench.toolbar import Toolbar
from flowbss.workbench.widgets import box, filled

TICK_SECONDS = 0.1


class Page:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.block = self.wire = ""  # the chosen ones, by their dotted names
        self.level = self.wire_level = ""  # the subgraph that is drawn, and the one with the wire
        self._shown: dict[str, object] = {}
        ui.add_head_html(filled("head.html"))
        with box("workbench"):
            self._toolbar = Toolbar(self)
            with box("writing"):
                self._editor, self._inspector = Editor(self), Inspector(self)
            with box("drawing"):
                self._canvas = Canvas(self)
            with box("listening"):
                self._monitor = Monitor(self)
        keys = {"save": self.save, "undo": self.undo, "redo": self.redo, "run": self.run}
        ui.on("shortcut", lambda event: keys[event.args]())
        ui.run_javascript("connected()")
        if not (session.trial or session.progress or session.draft.faults):
            self.run()
        ui.timer(TICK_SECONDS, self._tick)

    def edit(self, change: Callable[[Graph], Graph]) -> bool:
        """Change the graph, and run it if it is sound."""
        try:
            notices = self.session.edit(change)
        except FlowError as error:
            self._inspector.forget()
            self._shown.pop("form", None)
            self.tell(str(error), alert=True)
            return False
        self.tell(" ".join(notices))
        self._run_if_sound()
        return True

    def undo(self) -> None:
        self.session.document.undo()
        self._run_if_sound()

    def redo(self) -> None:
        self.session.document.redo()
        self._run_if_sound()

    def save(self) -> bool:
        try:
            self.session.document.save()
        except (FlowError, OSError) as error:
            self.tell(str(error), alert=True)
            return False
        self.tell("")
        return True

    def run(self) -> None:
        async def when_done(running: Future[None]) -> None:
            await asyncio.wrap_future(running)
            self.refresh()

        try:
            background_tasks.create(when_done(self.session.start()))
        except FlowError as error:
            self.tell(str(error), alert=True)

    def _run_if_sound(self) -> None:
        if not self.session.draft.faults:
            self.run()
        self.refresh()

    def choose(self, block: str) -> None:
        self.block = block
        self.level = block.rpartition(".")[0] if block else self.level
        self.refresh()
        self._editor.reveal(self.session.draft.place_of(block).line)

    def listen(self, wire: str) -> None:
        self.wire, self.wire_level = wire, self.level
        self.refresh()

    def open(self, subgraph: str) -> None:
        if not subgraph or subgraph in self.session.draft.plan.subgraphs:
            self.level = self.block = subgraph
            self.refresh()

    def tell(self, message: str, alert: bool = False) -> None:
        self._toolbar.tell(message, alert)

    def _tick(self) -> None:
        try:
            if news := self.session.document.follow():
                self.tell(news)
                self._run_if_sound()
        except FlowError as error:
            self.tell(str(error), alert=True)
        self.refresh()

    def refresh(self) -> None:
        session, draft, faults = self.session, self.session.draft, self.session.faults
        if self.level not in draft.plan.subgraphs:
            self.level = ""
        if not draft.faults and not has_wire(draft.plan, self.wire):
            self.wire, self.wire_level = draft.result_wire, ""
        trial = session.trial if session.is_current else None
        seconds = trial.run.seconds if trial and not trial.error else None
        self._editor.show_text()
        with session.confined():
            if self.changed("faults", draft, faults, self.block):
                self._editor.show_faults(faults, self.block)
            if self.changed("picture", draft, faults, seconds, self.level):
                self._canvas.show(faults, seconds)
            if self.changed("form", draft, seconds, self.block):
                self._inspector.show(form_of(draft, self.block), seconds or {})
            if self.changed("wire", draft, self.wire, self.wire_level):
                self._monitor.show_wire()
        self._monitor.show_runs()
        self._canvas.mark()
        self._toolbar.show()

    def changed(self, part: str, *state: object) -> bool:
        """Whether what a `part` of the page is made from differs from the last time."""
        was, self._shown[part] = self._shown.get(part), state
        return was != state
