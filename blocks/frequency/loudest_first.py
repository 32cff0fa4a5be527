"""Putting sources in a useful order."""

import numpy as np

from flowbss.block import Block
from flowbss.values import Signal


class LoudestFirst(Block):
    """Order the sources by level, loudest first. Put it after `project_back`."""

    def run(self, sources: Signal) -> Signal:
        return sources.permute(np.argsort(-sources.levels, kind="stable"))
