"""What one run of a sweep gave."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Row:
    """A run's `labels` (its axes and seed) and its `figures`, or the `error` that stopped it."""

    labels: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    seconds: float | None = field(default=None, compare=False)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
