"""What the framework itself costs for each block: `python benchmarks/scheduling.py`.

The blocks do nothing, so all the time is the framework's. It is linear if a column's figures stay
level as the chain grows. Each is the least CPU time of several tries, in ms a block.
"""

import time
from collections.abc import Callable

import numpy as np

from flowbss import Block, Graph, Signal

LENGTHS = (500, 2_000, 8_000)
TRIES = 5
INPUTS = {"start": Signal(np.zeros(1), 1)}


class Pass(Block):
    def run(self, signal: Signal) -> Signal:
        return signal


def chain(length: int) -> Graph:
    graph = Graph()
    wire = graph.add_input("start", Signal)
    for index in range(length):
        wire = graph.add(f"b{index}", Pass(), wire)
    graph.add_output("end", wire)
    return graph


def least_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(TRIES))


def measure(length: int) -> dict[str, float]:
    graph = chain(length)
    text = graph.to_yaml()
    work = {
        "build in Python": lambda: chain(length),
        "read from YAML": lambda: Graph.from_yaml(text),
        "validate": graph.validate,
        "validate and run": lambda: graph.run(INPUTS, reuse=False),
    }
    return {name: 1000 * least_seconds(each) / length for name, each in work.items()}


if __name__ == "__main__":
    for length in LENGTHS:
        figures = ", ".join(f"{name} {ms:.3f}" for name, ms in measure(length).items())
        print(f"{length:>5} blocks, ms a block: {figures}")
