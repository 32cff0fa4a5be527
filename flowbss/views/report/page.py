"""What every report shares: its file, and the versions that it names."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import flowbss
from flowbss.io.staging import Staging
from flowbss.views.templating import render

FILE_NAME = "report.html"
SIGNATURE = b'<meta name="generator" content="flowbss'
LIBRARIES = ("numpy", "scipy", "numba", "soundfile", "soxr")  # those that can change a result


def check_destination(folder: Path) -> None:
    """Raise, before the work starts, if the report could not be written or would replace a file."""
    Staging(folder).probe(FILE_NAME, SIGNATURE)


def write_page(staging: Staging, template: str, **values: Any) -> None:
    versions = {
        "flowbss": flowbss.__version__,
        "Python": platform.python_version(),
        **{name: version(name) for name in LIBRARIES},
        "system": f"{platform.system()} {platform.machine()}",
    }
    page = render("flowbss.views.report", template, versions=versions, **values)
    staging.stage(FILE_NAME, SIGNATURE).write_text(page, encoding="utf-8")
