"""A plug-in block whose figures are known in advance, and which logs each of its runs."""

import os
import time
from pathlib import Path

from flowbss import Block, Context, FlowError, InputFile, Scores
from flowbss.numerics import threads


class Probe(Block):
    """Scores `a * b`, plus the number in the file `offset`."""

    side_effects = True

    a: float = 1
    b: float = 1
    offset: InputFile | None = None

    def run(self, context: Context) -> Scores:
        with open("runs.log", "a") as log:
            print(self.a, os.getpid(), threads._threads.get(), file=log)
        while Path(f"hold {self.a:g}").exists():
            time.sleep(0.01)
        if Path(f"crash {self.a:g}").exists():
            os._exit(1)
        if self.a < 0:
            raise FlowError("`a` is negative")
        offset = float(context.input_file(self.offset).read_text()) if self.offset else 0
        value = self.a * self.b + offset
        return Scores({"value": [value - 1, value + 1], "noise": context.rng.random(2) / self.b})
