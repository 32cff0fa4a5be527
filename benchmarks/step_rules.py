"""What an update of the natural gradient costs under each of Kim and Park's step rules.

    python benchmarks/step_rules.py

They put the variable step at about 15% more. Here the steps are worked out once, before the first
pass, so one pass shows their whole cost and a hundred show what a real run pays.
"""

import time

from flowbss import Graph, Spectrogram
from flowbss.blocks import NaturalGradient
from flowbss.numerics.threads import using_threads

CONTROLS = ("fixed", "frame", "levels")
REPEATS = 15


def nanoseconds_an_update(spectra: Spectrogram, control: str, passes: int) -> float:
    """An update is one frame of one bin. The time is the whole block's."""
    block = NaturalGradient(step_control=control, step=0.001, iterations=passes, tolerance=0)
    start = time.perf_counter()
    block(spectra)
    return (time.perf_counter() - start) * 1e9 / (passes * spectra.data[:, 0].size)


def main() -> None:
    spectra = Graph.load("kim_park_mixture").run()["spectra"]
    print("passes  step rule  ns an update  over fixed")
    for passes in (1, 100):
        with using_threads(1):
            rounds = [
                [nanoseconds_an_update(spectra, control, passes) for control in CONTROLS]
                for _ in range(REPEATS)
            ]
        best = [min(column) for column in zip(*rounds, strict=True)]
        for control, cost in zip(CONTROLS, best, strict=True):
            print(f"{passes:6}  {control:>9}  {cost:12.1f}  {cost / best[0]:10.2f}")


if __name__ == "__main__":
    main()
