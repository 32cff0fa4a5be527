"""The bar at the top of the page, with the file, the stretch to work on, and any notice."""

from typing import TYPE_CHECKING

from nicegui import html, ui

from flowbss.errors import counted
from flowbss.views.templating import duration
from flowbss.views.times import in_words, seconds_in
from flowbss.workbench.session import Session
from flowbss.workbench.widgets import TextField, box, button, enable, filled, markup

if TYPE_CHECKING:
    from flowbss.workbench.page import Page


class Toolbar:
    def __init__(self, page: "Page") -> None:
        self._page, session = page, page.session
        with box("bar"):
            html.span("flowbss").classes("eyebrow")
            html.h1(session.document.path.name, title=str(session.document.path.absolute()))
            self._state = ui.label().classes("state")
            self._undo = button("Undo", page.undo, hint="Ctrl+Z")
            self._redo = button("Redo", page.redo, hint="Ctrl+Shift+Z")
            self._save = button("Save", page.save, hint="Ctrl+S")
            with box("stretch") as stretch:
                self._start = self._seconds("From", "start")
                self._duration = self._seconds("for", "duration")
                html.span(f"of {in_words(session.duration)}")
            stretch.visible = session.span is not None
            self._status = ui.label().classes("status")
            button("Command", self._command_dialog().open, hint="To run it all from a terminal")
            self._cancel = button("Cancel", session.cancel, "run")
            self._run = button("Run", page.run, "run main", "Ctrl+Enter")
        self._notice = markup("notice").on("click", lambda: self.tell(""), args=[])

    def _seconds(self, word: str, part: str) -> TextField:
        session = self._page.session

        def entered(text: str) -> None:
            assert session.span
            try:
                span = session.span._replace(**{part: seconds_in(text)})
            except ValueError:
                self.tell(f"write `{text}` in seconds, or like `1:30`", alert=True)
                return
            if span != session.span:
                session.span = span
                self.tell("")
                self._page.run()

        html.span(word)
        text = f"{getattr(session.span, part):g}" if session.span else ""
        (field := TextField(part.title(), text, entered)).explain("", "s")
        return field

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
        if session.span and self._page.changed("span", session.span):
            for field, seconds in zip((self._start, self._duration), session.span, strict=True):
                field.write(f"{seconds:g}")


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
