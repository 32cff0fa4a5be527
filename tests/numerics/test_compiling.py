import shutil
import subprocess
import sys
from pathlib import Path

from flowbss import numerics

MODULES = {
    "gain": "GAIN = 2\n",
    "scaling": """
from flowbss.numerics import gain
from flowbss.numerics.compiling import subroutine

@subroutine
def scaled(x):
    return gain.GAIN * x
""",
    "probe_kernels": """
from flowbss.numerics.compiling import kernel
from flowbss.numerics.lanes import spread, total
from flowbss.numerics.scaling import scaled

@kernel
def probe(x):
    return total(spread(scaled(x)))
""",
}
PROGRAM = """
from flowbss.numerics.probe_kernels import probe
print(probe(1.0), "loaded" if probe.stats.cache_hits else "compiled")
"""


def test_the_cache_lasts_until_something_that_a_kernel_imports_is_edited(tmp_path):
    copy = tmp_path / "flowbss" / "numerics"
    shutil.copytree(
        Path(numerics.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__")
    )
    (copy.parent / "__init__.py").touch()
    for name, text in MODULES.items():
        (copy / f"{name}.py").write_text(text)

    def after(name, old, new):
        file = copy / f"{name}.py"
        file.write_text(file.read_text().replace(old, new))
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    assert after("gain", "2", "2") == "32.0 compiled"
    assert after("linalg", "import", "import ") == "32.0 loaded"
    assert after("gain", "2", "3") == "48.0 compiled"
    assert after("scaling", "* x", "+ x") == "64.0 compiled"
    assert after("lanes", "WIDTH = 16", "WIDTH = 8") == "32.0 compiled"
