import numpy as np
import pytest

from flowbss import Activity, FlowError, Segment
from flowbss.values.segments import Stretch

MEETING = Activity([[(6, 9), (0, 2), (1.5, 4)], [(3, 7), (9.5, 99)]], 10, ("ann", "bob"))


def turns(activity):
    return [own.tolist() for own in activity.turns]


def test_turns_are_ordered_joined_and_cut_to_the_recording():
    assert turns(MEETING) == [[[0, 4], [6, 9]], [[3, 7], [9.5, 10]]]
    assert MEETING.talk_times.tolist() == [7, 4.5]
    assert MEETING.overlap == pytest.approx(2 / 9.5)
    assert turns(MEETING.without_pauses(2)) == [[[0, 9]], [[3, 7], [9.5, 10]]]


def test_frames_and_back():
    times = np.arange(0.25, 10, 0.5)
    assert turns(Activity.from_frames(MEETING.at(times), times, 10)) == turns(MEETING)


def test_parts_join_up_to_the_whole():
    early, late = (MEETING.during([Stretch(start, start + 6, 0)], 6) for start in (0, 4))
    assert turns(late) == [[[2, 5]], [[0, 3], [5.5, 6]]]
    joined = Activity.join([Segment(early, 0, 0, 5), Segment(late, 4, 5, 10)])
    assert (turns(joined), joined.names, joined.duration) == (turns(MEETING), MEETING.names, 10)


def test_a_talker_who_arrives_late_is_silent_before():
    alone, both = Activity([[(0, 1)]], 2), Activity([[], [(0, 1)]], 2)
    joined = Activity.join([Segment(alone, 0, 0, 2), Segment(both, 2, 2, 4)])
    assert turns(joined) == [[[0, 1]], [[2, 3]]]


def test_names_follow_their_turns_and_must_differ():
    assert MEETING.permute([1]).labels == ("bob",)
    with pytest.raises(FlowError, match="different names"):
        Activity([[], []], 1, ("ann", "ann"))
