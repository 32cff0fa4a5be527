import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from flowbss import Block, FlowError, Scores
from flowbss.experiments import sweep
from flowbss.experiments.source_code import Code
from flowbss.numerics.threads import available_cores

AXES = {"a": [1, 2, 3, 4, 5, 6]}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return found


@pytest.fixture
def start():
    """Starts Python in another process, which ends with the test."""
    started = []

    def launch(*arguments, **options):
        started.append(subprocess.Popen([sys.executable, *arguments], **options))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.wait()


def test_killed_half_way_it_ends_with_the_same_rows_and_redoes_none(graph, runs, start):
    Path("hold 4").touch()
    script = f"import probe, flowbss.experiments as e; e.sweep('graph.yaml', {AXES}, output='out')"
    first = start("-c", script)
    wait_for(lambda: len(runs()) == 4)
    first.kill()
    first.wait()
    Path("hold 4").unlink()
    resumed = sweep(graph, AXES, output="out")
    assert [run[0] for run in runs()] == [1, 2, 3, 4, 4, 5, 6]
    assert resumed.rows == sweep(graph, AXES).rows


def test_processes_give_the_same_rows_and_share_the_cores(graph, runs):
    axes = {"a": [-1, *AXES["a"]]}
    parallel = sweep(graph, axes, seeds=2, jobs=2)
    assert os.getpid() not in {run[1] for run in runs()}
    assert {run[2] for run in runs()} == {str(max(1, available_cores() // 2))}
    assert parallel.rows == sweep(graph, axes, seeds=2).rows

    source = Path("probe.py")  # the workers are still there, and must not keep the old block
    source.write_text(source.read_text().replace("self.a * self.b", "self.a + self.b"))
    assert sweep(graph, AXES, jobs=2).rows[0].figures["scores.value"] == 2

    Path("crash 3").touch()
    with pytest.raises(FlowError, match="worker process was killed"):
        sweep(graph, AXES, jobs=2)


def test_a_cluster_gives_the_same_rows_though_a_worker_is_killed(
    graph, runs, start, tmp_path, monkeypatch
):
    pytest.importorskip("distributed")
    monkeypatch.setattr("flowbss.experiments.workers.CONNECT_SECONDS", 60)  # for a busy machine
    (elsewhere := tmp_path / "elsewhere").mkdir()
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start("-m", "dask", "scheduler", "--port", "0", "--scheduler-file", "at.json", *common)
    written = wait_for(lambda: Path("at.json").exists() and Path("at.json").read_text())
    address = json.loads(written)["address"]
    options = ["-m", "dask", "worker", address, "--no-nanny", "--nthreads", "1", *common]
    options += ["--local-directory", "."]
    workers = {worker.pid: worker for worker in (start(*options, cwd=elsewhere) for _ in range(2))}

    Path("hold 3").touch()
    with ThreadPoolExecutor(1) as background:
        running = background.submit(sweep, graph, AXES, cluster=address)
        try:
            (held,) = wait_for(lambda: [run[1] for run in runs() if run[0] == 3])
            workers[held].kill()
            workers[held].wait()
        finally:
            Path("hold 3").unlink()
        rows = running.result()
    assert {run[1] for run in runs() if run[0] == 3} == workers.keys()
    assert not rows.failed
    assert rows.rows == sweep(graph, AXES).rows


def test_a_worker_with_other_code_refuses(graph):
    code = Code.of(["probe"])
    with open("probe.py", "a") as source:
        source.write("# edited\n")
    with pytest.raises(FlowError, match="changed during the runs"):
        code.load()
    with pytest.raises(FlowError, match="another flowbss"):
        Code("something else", ()).load()


def test_a_block_from_no_file_runs_here_only_and_is_never_reused(graph):
    class Probe(Block):
        __module__ = "a_notebook"
        a: float
        b: float

        def run(self) -> Scores:
            return Scores({"value": self.a})

    for _ in range(2):
        (row,) = sweep(graph, output="out").rows
        assert (row.figures, row.reused) == ({"scores.value": 1}, False)
    with pytest.raises(FlowError, match=r"move it into a \.py file"):
        sweep(graph, AXES, jobs=2)


def test_the_workers_of_a_killed_sweep_end(graph, runs, start):
    Path("hold 1").touch()
    Path("hold 2").touch()
    script = f"import probe, flowbss.experiments as e; e.sweep('graph.yaml', {AXES}, jobs=2)"
    first = start("-c", script, stderr=subprocess.DEVNULL)
    wait_for(lambda: len(runs()) == 2)
    workers = [psutil.Process(run[1]) for run in runs()]
    first.kill()

    def has_ended(worker):
        with suppress(psutil.NoSuchProcess):
            return worker.status() == psutil.STATUS_ZOMBIE
        return True

    assert wait_for(lambda: all(map(has_ended, workers)))
