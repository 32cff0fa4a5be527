"""The pane with the form of the chosen block, or of the graph."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from nicegui import html, ui

from flowbss.views.templating import duration
from flowbss.wiring.graph import Graph
from flowbss.wiring.yaml_text import value_of
from flowbss.workbench.forms import Form, Input, Parameter
from flowbss.workbench.widgets import TextField, box, button, filled, markup, picker

if TYPE_CHECKING:
    from flowbss.workbench.page import Page


class Inspector:
    """It is built anew only for another form, so that a field keeps the cursor during a run."""

    def __init__(self, page: "Page") -> None:
        self._page, self._pane = page, box("inspector")
        self._form: Form | None = None
        self._fields: dict[str, TextField | ui.select] = {}

    def show(self, form: Form, seconds: Mapping[str, float]) -> None:
        old, self._form = self._form, form
        if old is None or form != old:
            if old and old.block != form.block:
                self._pane.run_method("scrollTo", 0, 0)
            old, self._fields = form, {}
            with self._pane.clear():
                self._build(form)
        spent = [each for name, each in seconds.items() if f"{name}.".startswith(f"{form.block}.")]
        self._time.text = duration(sum(spent)) if spent else ""
        for name, field in self._fields.items():
            written, in_effect = form.written.get(name), form.in_effect.get(name, "")
            if isinstance(field, ui.select):
                field.set_options(list(dict.fromkeys([*field.options, *filter(None, [written])])))
                field.props["display-value"] = written or in_effect
                field.classes(add=None if written else "unwritten", remove="unwritten")
                field.value = written
            else:
                field.explain(in_effect, f"= {in_effect}" * ((written or "")[:1] == "$"))
                if written != old.written.get(name):
                    field.write(written or "")

    def _build(self, form: Form) -> None:
        page, block = self._page, form.block
        with box("title"):
            html.h2(block or "The graph")
            if block:
                types = dict.fromkeys([form.kind, *form.replacements])
                swap = self._editing(lambda graph, new: graph.swap(block, new))
                picker("Type", list(types), form.kind, swap, with_input=True).classes("type")
            self._time = ui.label().classes("time")
            if form.is_subgraph:
                button("Open", partial(page.open, block))
            if block and form.is_rewirable:
                button("Remove", lambda: page.edit(lambda graph: graph.remove(block)))
        markup("summary", filled("message.html", text=form.summary))
        with box("rows"):
            for parameter in form.parameters:
                self._parameter(parameter, form)
            for given in form.inputs:
                self._input(given, form)
            if form.outputs:
                html.span("gives").classes("port")
                with box("gives"):
                    for port, wire in form.outputs.items():
                        button(port, partial(page.listen, wire), "chip", "Hear or see it")
        if not block:
            html.p("Click a block for its parameters, or a wire to hear it.").classes("hint")

    def _parameter(self, parameter: Parameter, form: Form) -> None:
        name, key, block = parameter.name, parameter.key, form.block

        def commit(text: str | None) -> None:
            assert self._form
            text = text or ""
            if self._form.block != block or text == self._form.written.get(name, ""):
                return
            if text or not block:
                self._page.edit(lambda graph: graph.set(key, value_of(text)))
            else:
                self._page.edit(lambda graph: graph.unset(key))

        html.code(name, title=parameter.takes)
        if parameter.choices:
            self._fields[name] = picker(
                name, parameter.choices, None, commit, clearable=bool(block)
            )
        else:
            self._fields[name] = TextField(name, form.written.get(name, ""), commit)
        markup("help", filled("message.html", text=parameter.help))

    def _input(self, given: Input, form: Form) -> None:
        rewire = self._editing(lambda graph, new: graph.rewire(form.block, **{given.name: new}))
        value = list(given.wires) if given.port.many else next(iter(given.wires), None)
        html.code(given.name)
        kind = {"multiple": given.port.many, "clearable": not given.port.required}
        select = picker(f"Input {given.name}", given.choices, value, rewire, **kind)
        select.props("prefix=←").set_enabled(form.is_rewirable)
        html.span(f"{'Input' if given.port.required else 'Optional input'}: {given.port}").classes(
            "help"
        )

    def _editing(self, change: Callable[[Graph, Any], Graph]) -> Callable[[Any], object]:
        return lambda value: self._page.edit(lambda graph: change(graph, value))

    def forget(self) -> None:
        """Have the next `show` build the form anew, as it shows a choice that was refused."""
        self._form = None
