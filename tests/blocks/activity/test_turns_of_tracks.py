"""`detect_activity` and `keep_to_turns`, on tracks that are separated already."""

import numpy as np
import pytest

from flowbss import Activity, FlowError, Signal
from flowbss.blocks import DetectActivity, KeepToTurns

TIMES = np.arange(80_000) / 8000
NOISE = np.random.default_rng(0).normal(size=(2, len(TIMES)))
TURNS = Activity([[[1, 3], [3.5, 5]], [[4, 6], [8, 9]]], 10)
TRACKS = Signal(NOISE * (TURNS.at(TIMES) + 0.01), 8000, projected=True)


@pytest.mark.parametrize(("pause", "first"), [(0.8, [[1, 5]]), (0.2, [[1, 3], [3.5, 5]])])
def test_turns_are_found_with_their_overlap_and_across_short_pauses(pause, first):
    found = DetectActivity(pause_seconds=pause)(TRACKS)
    np.testing.assert_allclose(found.turns[0], first, atol=0.06)
    np.testing.assert_allclose(found.turns[1], TURNS.turns[1], atol=0.06)


def test_a_quiet_talker_has_turns_but_a_faint_leak_or_silence_has_none():
    first, second = TRACKS.data * TURNS.at(TIMES)
    found = DetectActivity()(Signal([first, 0.1 * second, 0.01 * first, 0 * first], 8000))
    np.testing.assert_allclose(found.talk_times, [4, 3, 0, 0], atol=0.1)


def test_between_its_turns_a_track_is_silent_and_the_others_take_what_it_held():
    kept = KeepToTurns(margin_seconds=0.1)(TRACKS, TURNS).data
    assert not kept[~TURNS.widened(0.15, 0.15).at(TIMES)].any()
    anyone, both = TURNS.at(TIMES).any(axis=0), TURNS.at(TIMES).all(axis=0)
    np.testing.assert_allclose(kept.sum(axis=0)[anyone], TRACKS.data.sum(axis=0)[anyone], atol=1e-9)
    np.testing.assert_allclose(kept[:, both], TRACKS.data[:, both], atol=1e-9)


def test_turns_for_another_number_of_tracks_are_refused():
    with pytest.raises(FlowError, match="has turns for 1 source, not 2"):
        KeepToTurns()(TRACKS, TURNS.permute([0]))
