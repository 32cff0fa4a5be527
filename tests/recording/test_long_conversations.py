"""`auto` on recordings of several segments, whose talkers a survey of the whole has to find."""

from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from talkers import RATE, meeting, walking

import flowbss
from flowbss.blocks import DiarisationError, ReadActivity
from helpers import read_files, snr

pytestmark = pytest.mark.usefixtures("short_segments")


def separated(cli, scene):
    """The summary, and the tracks in the order of the scene's talkers."""
    sf.write("long.wav", scene["mixture"].data.T, RATE, "FLOAT")
    outcome = cli("separate", "long.wav", "-o", "out")
    assert (outcome.status, outcome.err) == (0, "")
    tracks = read_files(*Path("out").glob("source_*.wav"))
    assert len(tracks) == len(scene["images"].data)
    return outcome.out, tracks[np.argmax(scene["images"].data[:, 0] @ tracks.T, axis=1)]


def test_a_latecomer_and_a_guest_who_says_little_each_keep_one_track(cli):
    host = (0.5, 4), (8, 12), (19, 23), (27, 30), (36, 39.5)
    regular, latecomer, guest = ((4, 8.5), (12, 16), (23, 27)), ((29.5, 36),), ((16.5, 18.5),)
    scene = meeting(4, 3, 40, turns=(host, regular, latecomer, guest))
    summary, tracks = separated(cli, scene)
    assert summary.count("This is a conversation of 4 talkers in a room.") == 1
    assert snr(tracks, scene["images"].data[:, 0]).min() > 12
    assert np.abs(tracks[2, : 28 * RATE]).max() < 1e-3 * np.abs(tracks[2]).max()
    everything = read_files(*Path("out").glob("*.wav")).sum(axis=0)
    assert snr(everything, scene["mixture"].data[0]) > 45
    turns = ReadActivity(path="out/activity.rttm")()
    assert DiarisationError()(turns, scene["activity"]).means["der"] < 12


def test_walkers_stay_on_their_tracks_from_one_segment_to_the_next(cli):
    summary, tracks = separated(cli, scene := walking(20))
    assert "and on the move" in summary
    found, truth = (each.reshape(2, 5, -1) for each in (tracks, scene["images"].data[:, 0]))
    assert snr(found, truth).min() > 8


def test_a_segment_of_digital_silence_stays_silent():
    talk = meeting(2, 2)["mixture"].data
    recording = np.hstack([talk, np.zeros((2, 30 * RATE)), talk])
    result = flowbss.separate_array(recording, RATE)
    sources = result["sources"].data
    assert len(sources) == 2
    assert np.abs(sources[:, 14 * RATE : 40 * RATE]).max() < 1e-3 * talk.std()
    assert snr(sources.sum(axis=0) + result["background"].data[0], recording[0]) > 40
