"""The diarisation error rate of NIST's Rich Transcription evaluations."""

import numpy as np
from pydantic import Field

from flowbss.authoring.block import Block
from flowbss.errors import FlowError
from flowbss.numerics.assignment import best_pairs
from flowbss.values.activity import Activity
from flowbss.values.scores import Quantity, Scores


class DiarisationError(Block):
    """Score who speaks when against a reference, in per cent of the reference's talk time.

    `der` is the sum of `missed`, `false_alarm` and `confusion`. Talkers are paired so that it is
    least, whatever their names. Overlapping talk is scored, and counts once for each talker.
    """

    collar: float = Field(
        0, ge=0, description="Seconds not scored on each side of a reference turn's start and stop."
    )

    quantities = (
        Quantity("der", "DER", "%", "lowest"),
        Quantity("missed", "Missed", "%", "lowest"),
        Quantity("false_alarm", "False alarm", "%", "lowest"),
        Quantity("confusion", "Confusion", "%", "lowest"),
    )

    def run(self, estimate: Activity, reference: Activity) -> Scores:
        changes = np.concatenate([[], *(own.ravel() for own in reference.turns)])
        collars = changes[:, None] + [-self.collar, self.collar]
        forgiven = Activity([collars], max(estimate.duration, reference.duration))

        # Between two neighbouring edges nothing changes, so sums over those spans are exact.
        turns = (*reference.turns, *estimate.turns, *forgiven.turns)
        edges = np.unique(np.concatenate(turns))
        seconds = np.diff(edges) * ~forgiven.at(edges[:-1])[0]
        true, found = reference.at(edges[:-1]), estimate.at(edges[:-1])
        talking, detected = true.sum(axis=0), found.sum(axis=0)
        if not (total := seconds @ talking):
            outside = " outside the `collar`" if changes.size else ""
            raise FlowError(f"the reference has no talk{outside}, so nothing can be scored")

        rows, columns = best_pairs((true * seconds) @ found.T)
        right = np.sum(true[rows] & found[columns], axis=0)
        errors = {
            "missed": np.maximum(talking - detected, 0),
            "false_alarm": np.maximum(detected - talking, 0),
            "confusion": np.minimum(talking, detected) - right,
        }
        shares = {name: 100 * (seconds @ count) / total for name, count in errors.items()}
        return Scores({"der": sum(shares.values()), **shares})
