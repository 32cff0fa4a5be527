"""The limits that Linux's control groups put on a container or a cluster's job."""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path

ROOT, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


@cache
def core_limit() -> float:
    """How many cores' worth of time this process may take."""
    quotas = (_words(g, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us") for g in _groups("cpu"))
    return min((int(q[0]) / int(q[1]) for q in quotas if q and q[0].isdigit()), default=math.inf)


def free_memory() -> float:
    """The bytes left under the tightest limit. Cached files count as free."""
    free = math.inf
    for group in _groups("memory"):
        limit = _words(group, "memory.max", "memory.limit_in_bytes")
        used = _words(group, "memory.current", "memory.usage_in_bytes")
        if limit and used and limit[0].isdigit():
            words = _words(group, "memory.stat")
            stat = dict(zip(words[::2], words[1::2], strict=True))
            kinds = ("inactive_file", "active_file")
            cached = sum(int(stat.get(f"total_{kind}", stat.get(kind, 0))) for kind in kinds)
            free = min(free, int(limit[0]) - int(used[0]) + cached)
    return free


def _groups(controller: str) -> Iterator[Path]:
    """This process's group and those around it, in versions 1 and 2 of the interface."""
    for line in _text(MEMBERSHIP).splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (ROOT / controllers / path for path in (group, *group.parents))


def _words(group: Path, *names: str) -> list[str]:
    return [word for name in names for word in _text(group / name).split()]


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
