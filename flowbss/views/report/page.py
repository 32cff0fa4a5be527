"""What every report shares: its file, and the versions that it names."""

import platform
from importlib.metadata import version
from typing import Any

import flowbss
from flowbss.io.staging import Staging
from flowbss.views.templating import render

FILE_NAME = "report.html"
LIBRARIES = ("numpy", "scipy", "numba", "soundfile", "av", "soxr")  # those that can change a result


def write_page(staging: Staging, template: str, **values: Any) -> None:
    versions = {
        "flowbss": flowbss.__version__,
        "Python": platform.python_version(),
        **{name: version(name) for name in LIBRARIES},
        "system": f"{platform.system()} {platform.machine()}",
    }
    page = render("flowbss.views.report", template, versions=versions, **values)
    staging.stage(FILE_NAME).write_text(page, encoding="utf-8", errors="replace")
