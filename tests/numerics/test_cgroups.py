from pathlib import Path

import pytest

from flowbss import FlowError
from flowbss.numerics import cgroups
from flowbss.numerics.memory import require_memory
from flowbss.numerics.threads import available_cores

VERSION_2 = {
    "self": "0::/job/step",
    "job/cpu.max": "50000 100000",
    "job/memory.max": "500000000",
    "job/memory.current": "400000000",
    "job/memory.stat": "anon 300000000\ninactive_file 100000000",
    "job/step/cpu.max": "max 100000",
    "job/step/memory.max": "max",
    "job/step/memory.current": "1",
}
VERSION_1 = {  # a container sees its own group as the root
    "self": "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a",
    "cpu,cpuacct/cpu.cfs_quota_us": "50000",
    "cpu,cpuacct/cpu.cfs_period_us": "100000",
    "memory/memory.limit_in_bytes": "500000000",
    "memory/memory.usage_in_bytes": "400000000",
    "memory/memory.stat": "inactive_file 5\ntotal_inactive_file 100000000",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_memory_and_cores_are_counted_within_a_containers_limits(files, monkeypatch, request):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.setattr(cgroups, "ROOT", Path())
    monkeypatch.setattr(cgroups, "MEMBERSHIP", Path("self"))
    cgroups.core_limit.cache_clear()
    request.addfinalizer(cgroups.core_limit.cache_clear)
    assert available_cores() == 1
    require_memory(190e6, "it")
    with pytest.raises(FlowError, match=r"0\.2 GB is free"):
        require_memory(210e6, "it")
