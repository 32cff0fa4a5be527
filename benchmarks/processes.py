"""What a command costs in a process of its own.

A process inherits the peak memory of the one that starts it. So a benchmark, which holds its
scenes, has this small script start the command.
"""

import json
import os
import subprocess
import sys
import time
from typing import NamedTuple

FLOWBSS = [sys.executable, "-m", "flowbss"]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_gb: float


def gigabytes(maxrss: int) -> float:
    return maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def measured(command: list) -> tuple[Cost, str]:
    """The cost of `command`, and what it printed."""
    done = subprocess.run([sys.executable, __file__, *map(str, command)], stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(f"this failed: {' '.join(map(str, command))}")
    printed, _, figures = done.stdout.decode().rpartition("\n")
    return Cost(*json.loads(figures)), printed


if __name__ == "__main__":
    began = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
    seconds, cpu_seconds = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print("\n" + json.dumps([seconds, cpu_seconds, gigabytes(usage.ru_maxrss)]), end="")
    sys.exit(bool(status))
