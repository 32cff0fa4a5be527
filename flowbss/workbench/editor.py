"""The pane with the graph's text, and its faults beneath it."""

import json
from typing import TYPE_CHECKING, Any, NamedTuple

from nicegui import ui

from flowbss.errors import Fault
from flowbss.views.drawing.diagram import block_with
from flowbss.workbench.widgets import data_of, filled, markup

if TYPE_CHECKING:
    from flowbss.workbench.page import Page


class Listed(NamedTuple):
    """A fault, or as its `kind` a warning, with the line of this file that leads to it."""

    kind: str
    line: int | None
    block: str
    text: str


class Editor:
    """It sends its whole text, so that a change from the server cannot put the two out of step."""

    def __init__(self, page: "Page") -> None:
        self._page, self._document = page, page.session.document
        self._text = self._document.text  # as the browser has it
        self._code = ui.codemirror(
            self._text, language="YAML", theme="githubLight", indent="  ", line_wrapping=True
        )
        whole = "() => inOrder(async () => emit(await editorText()))"
        self._code.on("update:value", self._typed, js_handler=whole)
        self._faults = markup("faults").on("click", self._go_to_fault, js_handler=data_of("line"))

    def _typed(self, event: Any) -> None:
        self._text = event.args
        self._document.type(event.args)

    def _go_to_fault(self, event: Any) -> None:
        self._page.choose(event.args.get("block", ""))
        self.reveal(int(event.args.get("line") or 0))

    def reveal(self, line: int | None) -> None:
        if line:
            self._code.reveal_line(min(line, self._text.count("\n") + 1))

    def show_text(self) -> None:
        if self._text != self._document.text:
            self._text = self._code.value = self._document.text
            self._code.update()

    def show_faults(self, faults: list[Fault], chosen: str) -> None:
        """List them, and mark their lines and that of the `chosen` block."""
        draft = self._page.session.draft
        listed = [self._listed("fault", fault) for fault in faults]
        lines = [(each.kind, each.line) for each in listed]
        if draft.readable:
            warnings = [self._listed("warning", warning) for warning in draft.plan.warnings]
            lines += [("chosen", draft.place_of(chosen).line), *(each[:2] for each in warnings)]
            listed += warnings
        self._faults.content = filled("faults.html", faults=listed)
        marks = [(kind, line) for kind, line in lines if line]
        # Setting `decorations` would send the text too, and undo a keystroke that is on its way.
        self._code.client.run_javascript(f"markLines({json.dumps(marks)})")

    def _listed(self, kind: str, fault: Fault) -> Listed:
        draft = self._page.session.draft
        block = block_with(fault, draft.graph) if draft.readable else ""
        if fault.place.source == str(self._document.path):
            return Listed(kind, fault.place.line, block, fault.message)
        return Listed(kind, draft.place_of(block).line, block, str(fault))
