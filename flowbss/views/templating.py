"""Filling the templates of pictures and pages. Values are escaped, so users' text stays text."""

import re
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from flowbss.errors import counted
from flowbss.views.times import in_words, moment

# What XML cannot hold: control characters, and the stray bytes of a file name that is not UTF-8.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render(package: str, template: str, /, **values: Any) -> str:
    """Fill one of the files in the package's `templates` folder. It may use the report's."""
    return _UNWRITABLE.sub("\ufffd", _environment(package).get_template(template).render(values))


def duration(seconds: float) -> str:
    """`<1 ms`, `12 ms`, `3.4 s` or `2.5 min`."""
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.1f} min"


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("flowbss.views.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: f"{value:.6g}" if isinstance(value, float) else value,
    )
    environment.filters |= {f.__name__: f for f in (counted, duration, in_words, moment)}
    return environment
