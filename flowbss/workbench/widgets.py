"""The small parts that the page's panes share."""

from collections.abc import Callable, Sequence
from typing import Any

from nicegui import html, ui

from flowbss.views.templating import render

FIELD = "dense outlined hide-bottom-space"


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


def labelled(field: Any, label: str) -> None:
    field.props(FIELD).props["aria-label"] = label


def picker(
    label: str, options: Sequence[str], value: Any, chosen: Callable[[Any], object], **kind: Any
) -> ui.select:
    select = ui.select(list(options), value=value, on_change=lambda e: chosen(e.value), **kind)
    labelled(select.props("options-dense"), label)
    return select


def enable(element: ui.element, enabled: object) -> None:
    if element.props.get("disabled", False) == bool(enabled):
        element.props["disabled"] = not enabled


def data_of(*names: str) -> str:
    """A handler for the browser, that sends the data of the nearest element with one of these."""
    selector = ", ".join(f"[data-{name}]" for name in names)
    return f"event => emit({{...event.target.closest('{selector}')?.dataset}})"
