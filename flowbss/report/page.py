"""What every report shares: its file, and the versions that it names."""

import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import flowbss
from flowbss.errors import FlowError
from flowbss.staging import Staging
from flowbss.templating import render

FILE_NAME = "report.html"
SIGNATURE = b'<meta name="generator" content="flowbss'
LIBRARIES = ("numpy", "scipy", "numba", "soundfile", "soxr")  # those that can change a result


def check_destination(folder: Path) -> None:
    """Raise, before the work starts, if the report could not be written or would replace a file."""
    Staging(folder).probe(FILE_NAME)
    if os.path.isfile(path := folder / FILE_NAME) and SIGNATURE not in _head(path):
        raise FlowError(f"{path} exists and flowbss did not write it: move it or change -o")


def write_page(staging: Staging, template: str, **values: Any) -> None:
    versions = {
        "flowbss": flowbss.__version__,
        "Python": platform.python_version(),
        **{name: version(name) for name in LIBRARIES},
        "system": f"{platform.system()} {platform.machine()}",
    }
    page = render("flowbss.report", template, versions=versions, **values)
    staging.stage(FILE_NAME).write_text(page, encoding="utf-8")


def _head(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(256)
    except OSError as error:
        raise FlowError(f"cannot read {path}: {error.strerror}") from None
