"""Short fingerprints of data and of files, which tell a saved row from a stale one."""

import hashlib
import json
import os
from functools import cache
from pathlib import Path
from typing import Any

import flowbss
from flowbss.io.manifest import file_digest


def digest(*parts: Any) -> str:
    """Of paths, and of data that JSON can hold."""
    written = json.dumps(parts, sort_keys=True, default=os.fspath)
    return hashlib.sha256(written.encode()).hexdigest()[:24]


def path_digest(path: str | Path) -> str:
    """Of a file's contents or a folder's list of files, or "" if it cannot be read."""
    return digest(sorted(Path(path).rglob("*"))) if os.path.isdir(path) else file_digest(path)


@cache
def flowbss_digest() -> str:
    """Of the version and the source, as a checkout changes under one version number."""
    folders = (*flowbss.__path__, *flowbss.blocks.__path__)  # in a checkout, they lie apart
    files = {file.resolve() for folder in folders for file in Path(folder).glob("**/*.py")}
    return digest(flowbss.__version__, sorted(map(file_digest, files)))
