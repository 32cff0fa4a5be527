"""The bar at the top of the page, with the file, the stretch to work on, and any notice."""

from typing import TYPE_CHECKING

from nicegui import html, ui

from flowbss.errors import counted
from flowbss.views.templating import duration
from flowbss.views.times import in_words
from flowbss.workbench.session import Session
from flowbss.workbench.trials import Span
from flowbss.workbench.widgets import box, button, enable, filled, labelled, markup

if TYPE_CHECKING:
    from flowbss.workbench.page import Page


class Toolbar:
    def __init__(self, page: "Page") -> None:
        self._page, session = page, page.session
        self._span: Span | None = None
        with box("bar"):
            html.span("flowbss").classes("eyebrow")
            html.h1(session.document.path.name, title=str(session.document.path.absolute()))
            self._state = ui.label().classes("state")
            self._undo = button("Undo", page.undo, hint="Ctrl+Z")
            self._redo = button("Redo", page.redo, hint="Ctrl+Shift+Z")
            self._save = button("Save", page.save, hint="Ctrl+S")
            with box("stretch") as stretch:
                self._start = self._seconds("From", "Start")
                self._duration = self._seconds("for", "Duration")
                html.span(f"of {in_words(session.duration)}")
            stretch.visible = session.span is not None
            self._status = ui.label().classes("status")
            button("Command", self._command_dialog().open, hint="To run it all from a terminal")
            self._cancel = button("Cancel", session.cancel, "run")
            self._run = button("Run", page.run, "run main", "Ctrl+Enter")
        self._notice = markup("notice").on("click", lambda: self.tell(""), args=[])

    def _seconds(self, word: str, label: str) -> ui.number:
        html.span(word)
        field = ui.number(min=0, suffix="s", format="%g")
        labelled(field, label)
        for event in ("blur", "keydown.enter"):
            field.on(event, self._take_span, args=[])
        return field

    def _take_span(self) -> None:
        session = self._page.session
        shown = self._span and Span(*(float(f"{seconds:g}") for seconds in self._span))
        span = Span(self._start.value or 0, self._duration.value or session.duration)
        if span not in (shown, self._span):
            session.span = span
            self._page.run()

    def _command_dialog(self) -> ui.dialog:
        session = self._page.session

        def save_and_copy() -> None:
            if session.document.is_saved or self._page.save():
                ui.clipboard.write(session.command())
            dialog.close()

        with ui.dialog() as dialog, box("command"):
            html.h2("The whole recording" if session.files else "From a terminal")
            html.p("This command runs the graph as it is saved, and writes its files.")
            html.pre(session.command(), id="command")
            button("Save, and copy the command", save_and_copy, "main")
        return dialog

    def tell(self, message: str, alert: bool = False) -> None:
        self._notice.content = message and filled("notice.html", text=message, alert=alert)

    def show(self) -> None:
        session, document = self._page.session, self._page.session.document
        self._state.text = "saved" if document.is_saved else "not saved"
        self._status.text = _status(session)
        enable(self._undo, document.past)
        enable(self._redo, document.future)
        enable(self._save, not document.is_saved)
        self._cancel.visible = session.progress is not None
        self._run.visible = session.progress is None
        if session.span and session.span != self._span:
            self._start.value, self._duration.value = self._span = session.span


def _status(session: Session) -> str:
    if progress := session.progress:
        return "Stopping…" if progress.cancelled else f"Running {progress.block}…"
    if (trial := session.trial) is None:
        return "Not run yet"
    if not session.is_current:
        return "Changed since the last run"
    if trial.error:
        return "The run failed"
    reused = len(trial.run.reused)
    ran = counted(len(trial.run.seconds) - reused, "block")
    return f"Ran {ran} in {duration(trial.seconds)}" + f", reused {reused}" * bool(reused)
