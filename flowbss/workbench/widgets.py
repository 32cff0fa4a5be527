"""The small parts that the page's panes share."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from nicegui import html, ui

from flowbss.views.templating import render


def filled(template: str, **values: Any) -> str:
    return render("flowbss.workbench", template, **values)


def box(classes: str = "", tag: str = "div") -> ui.element:
    return ui.element(tag).classes(classes)


def markup(classes: str = "", content: str = "") -> ui.html:
    """For what a template gives, in which users' text is escaped already."""
    return ui.html(content, sanitize=False).classes(classes)


def button(
    text: str, action: Callable[[], object], classes: str = "", hint: str = ""
) -> ui.element:
    element: ui.element = html.button(text, title=hint)
    return element.classes(f"action {classes}").on("click", lambda: action(), args=[])


class TextField:
    """Its text lives in the browser alone, so that no update of the page can undo a keystroke."""

    def __init__(self, label: str, text: str, entered: Callable[[str], object]) -> None:
        with box("field", "label"):
            self._input = html.input_(spellcheck=False, autocomplete="off", **{"aria-label": label})
            self._input.props["defaultValue"] = text
            self._suffix = ui.label()
        typed = "event => emit(event.target.value)"
        self._input.on("change", self._changed, js_handler=typed)
        self._entered, self._text = entered, text

    def _changed(self, event: Any) -> None:
        self._text = event.args.strip()
        self._entered(self._text)

    def write(self, text: str) -> None:
        if text != self._text:
            self._text = text
            self._input.client.run_javascript(f"fillField({self._input.id}, {json.dumps(text)})")

    def explain(self, placeholder: str, suffix: str) -> None:
        self._input.props["placeholder"], self._suffix.text = placeholder, suffix


def picker(
    label: str, options: Sequence[str], value: Any, chosen: Callable[[Any], object], **kind: Any
) -> ui.select:
    select = ui.select(list(options), value=value, on_change=lambda e: chosen(e.value), **kind)
    select.props("dense outlined options-dense hide-bottom-space").props["aria-label"] = label
    return select


def enable(element: ui.element, enabled: object) -> None:
    if element.props.get("disabled", False) == bool(enabled):
        element.props["disabled"] = not enabled


def data_of(*names: str) -> str:
    """A handler for the browser, that sends the data of the nearest element with one of these."""
    selector = ", ".join(f"[data-{name}]" for name in names)
    return f"event => emit({{...event.target.closest('{selector}')?.dataset}})"
