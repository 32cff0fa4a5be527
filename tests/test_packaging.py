import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from helpers import ROOT


def test_the_wheel_holds_every_file_and_no_top_level_blocks():
    clutter = shutil.ignore_patterns("__pycache__")
    for name in ("flowbss", "blocks", "graphs"):
        shutil.copytree(ROOT / name, name, symlinks=True, ignore=clutter)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, name)
    expected = {
        path.as_posix() if name == "flowbss" else f"flowbss/{path.as_posix()}"
        for name in ("flowbss", "blocks", "graphs")
        for path in Path(name).rglob("*")
        if path.is_file()
    } - {"flowbss/blocks", "flowbss/graphs"}  # text files, in a clone without symbolic links
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], check=True, capture_output=True)
    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected


def test_the_generated_files_are_current():
    for path, make in runpy.run_path(str(ROOT / "docs/generate.py"))["GENERATED"].items():
        assert path.read_text(encoding="utf-8") == make(), "run `python docs/generate.py`"


def test_a_checkout_without_symbolic_links_finds_its_graphs_and_blocks():
    """As Git makes it on Windows: each link is a small text file."""
    shutil.copytree(ROOT / "flowbss", "flowbss", ignore=shutil.ignore_patterns("blocks", "graphs"))
    for name in ("blocks", "graphs"):
        Path("flowbss", name).write_text(f"../{name}")
    command = [sys.executable, "-m", "flowbss", "validate", "demo"]
    assert "demo is valid" in subprocess.run(command, capture_output=True, text=True).stdout
