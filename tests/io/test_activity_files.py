import re
from pathlib import Path

import numpy as np
import pytest

from flowbss import Activity, FlowError, Graph, Signal
from flowbss.blocks import ReadActivity, WriteActivity

TURNS = {"bob": [[3, 5.25]], "Zoë": [[0.5, 3.5], [6, 7]]}
RTTM = """\
SPEAKER talk 1 0.500 3.000 <NA> <NA> Zoë <NA> <NA>
SPEAKER talk 1 3.000 2.250 <NA> <NA> bob <NA> <NA>
SPEAKER talk 1 6.000 1.000 <NA> <NA> Zoë <NA> <NA>
"""
LABELS = "0.500\t3.500\tZoë\n3.000\t5.250\tbob\n6.000\t7.000\tZoë\n"
OTHERS = (
    ";; by hand\n\nSPKR-INFO talk 1 <NA> <NA> <NA> unknown bob <NA>\nLEXEME talk 1 1 1 a lex x\n"
)


def turns_of(activity):
    return {name: own.tolist() for name, own in zip(activity.names, activity.turns, strict=True)}


def read(text, name="t.rttm", encoding="utf-8", signal=None, **parameters):
    Path(name).write_bytes(text.encode(encoding))
    return ReadActivity(path=name, **parameters)(signal)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.rttm", RTTM),
        ("t.txt", RTTM),
        ("t.RTTM", OTHERS + RTTM.replace(" ", "\t").replace("\n", "\r\n")),
        ("t.rttm", RTTM.replace(" <NA>\n", "\n").replace(" ", "   ")),
        ("t.rttm", RTTM.replace("<NA> <NA>\n", "0.93 <NA>\n")),
        ("t.rttm", RTTM.replace("talk", "my talk 2").replace(".", ",")),
        ("t.rttm", "\n".join(2 * RTTM.splitlines()[::-1])),
        ("t.txt", LABELS),
        ("t.txt", LABELS.replace(".", ",").replace("\n", " \r\n\\\t100,0\t-1,0\r\n")),
        ("t.txt", f"# mine\n2\t2\ta marker\n{LABELS}4\t4\t\n"),
    ],
)
def test_files_as_they_are_saved_give_the_clean_files_turns(name, text, encoding):
    activity = read(text, name, encoding)
    assert (turns_of(activity), activity.names, activity.duration) == (TURNS, ("bob", "Zoë"), 7)


@pytest.mark.parametrize("name", ["Mary Ann", "2", "NA", "speaker 2", "#1"])
def test_a_name_stays_whole(name):
    assert name in read(RTTM.replace("bob", name)).names
    assert name in read(LABELS.replace("bob", name), "t.txt").names


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.rttm", "", "t.rttm holds no turns"),
        ("t.rttm", OTHERS, "t.rttm holds no turns"),
        ("t.rttm", RTTM.replace("2.250", "-2"), "t.rttm:2: the turn lasts -2 s"),
        ("t.rttm", RTTM.replace("6.000", "nan"), "t.rttm:3: `nan` is not a time"),
        ("t.rttm", RTTM.replace("bob", "<NA>"), "t.rttm:2: the turn names no talker"),
        ("t.rttm", RTTM + "SPEAKER talk 1 8.0", "t.rttm:4: this is not RTTM"),
        ("t.rttm", RTTM.replace("talk", "other", 1), "several recordings (`other`, `talk`)"),
        ("t.txt", "start\tend\twho\n" + LABELS, "t.txt:1: `start` is not a time"),
        ("t.txt", LABELS + "9\t8\tbob", "t.txt:4: the label stops at 8 s, before"),
        ("t.txt", LABELS.replace("bob", ""), "t.txt:2: the label has no text"),
        ("t.csv", "0,1,bob", "t.csv:1: this is no label"),
    ],
)
def test_a_faulty_file_is_refused_with_the_line_and_cause(name, text, message):
    with pytest.raises(FlowError, match=re.escape(message)):
        read(text, name)


@pytest.mark.parametrize("recording", ["talk", "talk.wav", "talk.Array1-01.wav"])
def test_one_of_several_recordings_is_taken_by_name(recording):
    text = RTTM.replace("talk", "talk2").replace("bob", "eve") + RTTM
    assert turns_of(read(text, recording=recording)) == TURNS


def test_turns_are_cut_to_the_signal_and_a_note_says_who_is_lost():
    Path("t.rttm").write_text(RTTM, encoding="utf-8")
    result = Graph.from_yaml("""
blocks:
  voice: {type: demo_speech, duration: 2}
  turns: {type: read_activity, in: voice, path: t.rttm}
outputs: {turns: turns}""").run()
    assert (turns_of(result["turns"]), result["turns"].duration) == ({"Zoë": [[0.5, 2]]}, 2)
    assert result.notes == [
        "Only the turns between 0 s and 2 s are used. That leaves out 2 in t.rttm, "
        "among them all of `bob`."
    ]
    with pytest.raises(FlowError, match="no turn between 9 s and 10 s"):
        read(RTTM, signal=Signal(np.ones(8), 8), start=9)


def test_no_path_gives_an_empty_output():
    assert ReadActivity()() is None


@pytest.mark.parametrize(("name", "text"), [("talk.rttm", RTTM), ("talk.txt", LABELS)])
def test_it_writes_each_format(name, text):
    WriteActivity(path=name)(Activity(list(TURNS.values()), 8, tuple(TURNS)))
    assert Path(name).read_text(encoding="utf-8") == text


def test_talkers_stay_apart_and_in_order_through_rttm():
    WriteActivity(path="t.rttm")(Activity([[[0, 1]], [[1, 2]]], 2, ("a b", "a_b")))
    assert turns_of(ReadActivity(path="t.rttm")()) == {"a_b": [[0, 1]], "a_b_2": [[1, 2]]}
    many = Activity([[[12 - n, 13 - n]] for n in range(12)], 13)
    WriteActivity(path="many.rttm")(many)
    assert ReadActivity(path="many.rttm")().names == many.labels
