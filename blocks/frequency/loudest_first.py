"""Putting sources in a useful order."""

import numpy as np
from pydantic import Field

from flowbss.block import Block
from flowbss.separator import check_source_count
from flowbss.values import Signal


class LoudestFirst(Block):
    """Order the sources by level, loudest first. Put it after `project_back`."""

    count: int | None = Field(None, ge=1, description="How many to keep; null keeps all.")

    def run(self, sources: Signal) -> Signal:
        check_source_count(self.count, sources.sources)
        return sources.permute(np.argsort(-sources.levels, kind="stable")[: self.count])
