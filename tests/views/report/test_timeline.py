import base64
import io
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import soundfile as sf

from flowbss import Activity, Block, Context, Signal
from flowbss.values.piecewise import Held
from flowbss.views.report.timeline import Timeline
from flowbss.views.times import in_words, moment

RATE = 8000
MARKUP = "<img src=x onerror=alert(1)>"
METHOD = """\
params: {activity: null}
inputs: {mixture: Signal}
blocks:
  turns: {type: read_activity, in: mixture, path: $activity}
  split: {type: channels_as_talkers, in: mixture}
outputs: {sources: split, background: split.background, activity: turns}
"""


class Split(NamedTuple):
    sources: Signal
    background: Signal


class ChannelsAsTalkers(Block):
    def run(self, mixture: Signal, context: Context) -> Split:
        context.note(f"Found {MARKUP}.")
        return Split(Signal(mixture.data[1:3], RATE), Signal(mixture.data[3], RATE))


@pytest.fixture
def recording(cli):
    samples = np.random.default_rng(0).uniform(-1, 1, (4, 100 * RATE))
    sf.write("talk.wav", samples.T, RATE, "FLOAT")
    Path("m.yaml").write_text(METHOD)
    Path("t.txt").write_text(f"2\t3\t{MARKUP}\n50.3\t58\t{MARKUP}\n96.3\t99\tlate\n")
    options = ("--method", "m.yaml", "--activity", "t.txt", "--report")
    assert cli("separate", "talk.wav", "-o", ".", *options).status == 0
    return samples


def test_each_talker_is_heard_in_a_turn_of_their_own_beside_the_microphone(recording):
    page = Path("report.html").read_text(encoding="utf-8")
    clips = re.findall(r"data:audio/wav;base64,([\w+/=]+)", page)
    channels_and_starts = [(1, 50), (0, 50), (2, 90), (0, 90), (3, 50), (0, 50)]
    for clip, (channel, start) in zip(clips, channels_and_starts, strict=True):
        played, _ = sf.read(io.BytesIO(base64.b64decode(clip)))
        expected = 0.9 * recording[channel, start * RATE : (start + 10) * RATE]
        np.testing.assert_allclose(played, expected, atol=1e-3)


@pytest.mark.usefixtures("recording")
def test_a_lane_plays_from_its_turn_and_the_microphone_takes_over(visit):
    page = visit("report.html")
    assert page.inner_text("header .note") == f"Found {MARKUP}."
    assert "Seed" not in page.inner_text("header")
    names = ["Microphone 0", MARKUP, "late", "Background"]
    assert page.locator(".lane b").all_inner_texts() == names
    assert page.locator(".lane small").nth(1).inner_text() == "8.7 s, 2 turns"

    page.wait_for_function("() => [...document.querySelectorAll('audio')].every(a => a.duration)")
    page.evaluate("for (const audio of document.querySelectorAll('audio')) audio.playbackRate = 0")
    playing = """[...document.querySelectorAll('audio')]
        .flatMap((audio, n) => audio.paused ? [] : [n, audio.currentTime])"""
    page.get_by_label("Hear late").click()
    assert page.evaluate(playing) == pytest.approx([2, 6], abs=0.05)
    page.wait_for_function("() => document.querySelector('.lanes').style.cssText.includes('96%')")
    lane = page.locator(".turns").nth(1)
    lane.click(position={"x": 0.54 * lane.bounding_box()["width"], "y": 9})
    assert page.evaluate(playing) == pytest.approx([0, 4], abs=0.2)
    page.get_by_label("Play Microphone 0").first.click()
    assert page.evaluate(playing) == pytest.approx([1, 4], abs=0.2)
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_ten_hours_of_turns_take_little_room_and_a_single_word_shows():
    starts = np.arange(0, 36_000, 2.0)
    chatty, brief = Timeline.of(
        Activity([np.c_[starts, starts + 1], [[18_000, 18_001]]], 36_000)
    ).lanes
    assert (chatty.about, chatty.outline.count("M")) == ("5 h 0 min, 18000 turns", 1)
    assert brief.outline.startswith("M500.0 14h1.0v")


@pytest.mark.parametrize(("length", "rate"), [(1, RATE), (99, 0.05), (RATE, RATE)])
def test_any_signal_makes_a_timeline(length, rate):
    silence = Held(Signal(np.zeros((4, length)), rate, channels_per_source=2))
    timeline = Timeline.with_sound(Activity([[], [[0, 1]]], 1), silence, silence, silence)
    assert [bool(lane.clip) for lane in timeline.lanes] == [False, True, True, True]
    assert not any("nan" in lane.outline for lane in timeline.lanes)


def test_times_read_as_people_say_them():
    assert list(map(in_words, [12.34, 59.99, 245, 3720])) == [
        *("12.3 s", "1 min 0 s", "4 min 5 s", "1 h 2 min")
    ]
    assert [moment(7, 30), moment(7, 90), moment(3750, 4000)] == ["7 s", "0:07", "1:02:30"]
