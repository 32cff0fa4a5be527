"""What `sweep` and `batch` say on standard error about their many runs."""

import sys
from collections import Counter
from collections.abc import Sequence

from flowbss.errors import counted
from flowbss.experiments.labels import label_text
from flowbss.experiments.rows import Row

MOST_MESSAGES = 5  # of each kind, so that the table stays on the screen


def print_outcome(rows: Sequence[Row]) -> None:
    """How many runs were reused, and the commonest warnings and failures, each with one run."""
    if reused := sum(row.reused for row in rows):
        print(f"{reused} of {counted(len(rows), 'run')} had been done before", file=sys.stderr)
    warned = [(message, row) for row in rows for message in row.warnings]
    failed = [(row.error, row) for row in rows if row.error]
    for kind, found in (("warning", warned), ("failed", failed)):
        counts, example = Counter(message for message, _ in found), dict(reversed(found))
        for message, count in counts.most_common(MOST_MESSAGES):
            run = " ".join(
                f"{key}={label_text(value)}" for key, value in example[message].labels.items()
            )
            others = f" and {counted(count - 1, 'other run')}" if count > 1 else ""
            print(f"{kind}: {run}{others}: {message}", file=sys.stderr)
        if len(counts) > MOST_MESSAGES:
            print(
                f"{kind}: {len(counts) - MOST_MESSAGES} more, which --json lists", file=sys.stderr
            )
