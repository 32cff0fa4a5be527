"""How a value shows in a notebook."""

from pkgutil import resolve_name


def view_of(value: object, view: str) -> str:
    """`value` as the function `view` of `views/notebook.py` shows it.

    Views are looked up by name, as blocks are, so that no value depends on them.
    """
    return str(resolve_name(f"flowbss.views.notebook:{view}")(value))


class Shown:
    """A value that a notebook shows as its preview: a picture, and players if it has a sound."""

    def _repr_html_(self) -> str:
        return view_of(self, "preview_html")
