import json
import re
import struct
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
import soxr

import flowbss
from flowbss import Graph, Signal
from flowbss.blocks import Istft, OwnMicrophones, RouteMixture
from helpers import close_microphones, conversation, read_files, room_scene, snr

DRY = conversation([[(0, 5), (11.5, 14)], [(5, 8.5)], [(8, 12)]], 14)
OWN = np.arange(3)


@cache
def interview(gains=(1, 0.05, 2)):
    """What the microphones hear, and each one's own voice in it."""
    heard = close_microphones(DRY, gains)
    return heard.sum(axis=0), heard[OWN, OWN]


def muted(spans):
    """The interview, with some microphones at zero from one second to another."""
    mixture = interview()[0].copy()
    for microphone, (start, stop) in spans.items():
        mixture[microphone, int(start * 8000) : int(stop * 8000)] = 0
    return mixture


@pytest.mark.parametrize(
    ("name", "kind", "subtype"),
    [("host.wav", "WAV", "PCM_16"), ("guest.flac", "FLAC", "PCM_24"), ("x.aif", "AIFF", "PCM_24")],
)
def test_each_file_comes_back_as_it_was_but_for_the_bleed(cli, name, kind, subtype):
    mixture, own = interview()
    names = [name, "second.wav", "third.wav"]
    formats = [(subtype, None, kind), ("PCM_24", None, "WAV"), ("FLOAT", None, "WAV")]
    for file, samples, form in zip(names, mixture, formats, strict=True):
        sf.write(file, samples, 8000, *form)
    outcome = cli("separate", *names, "--method", "debleed", "-o", "out")
    assert (outcome.status, outcome.err) == (0, "")
    raw, cleaned = read_files(*names), read_files(*(f"out/{file}" for file in names))
    assert np.all(snr(cleaned, own) > snr(raw, own) + 10)
    np.testing.assert_array_equal(cleaned[0, :39_000], raw[0, :39_000])  # the monologue
    for file, (encoding, _, container) in zip(names, formats, strict=True):
        info = sf.info(f"out/{file}")
        assert (info.subtype, info.format) == (encoding, container)


def test_inputs_are_kept_namesakes_told_apart_and_a_saved_demixer_names_tracks_too(cli):
    mixture, own = interview()
    Path("b").mkdir()
    sf.write("take.wav", mixture[:2].T, 8000, "FLOAT")
    sf.write("b/take.wav", mixture[2], 8000, "FLOAT")
    refused = cli("separate", "take.wav", "--method", "debleed", "-o", ".")
    assert (refused.status, "is an input" in refused.err) == (2, True)
    files = ["take.wav", "b/take.wav"]
    cli("separate", *files, "--method", "debleed", "-o", "out", "--save-demixer", "d.npz")
    cli("apply", "d.npz", *files, "-o", "again")
    for folder in ("out", "again"):
        cleaned = read_files(f"{folder}/take_1.wav", f"{folder}/take_2.wav")
        assert np.all(snr(cleaned, own) > snr(mixture, own) + 8)


def write_tracks(*tracks, subtype="PCM_24"):
    for n, track in enumerate(tracks):
        sf.write(f"m{n}.wav", track, 8000, subtype)
    return [f"m{n}.wav" for n in range(len(tracks))]


def test_tracks_of_separate_recorders_come_back_whole_and_on_their_own_clocks(cli):
    mixture, own = interview()
    files = write_tracks(mixture[0], mixture[1, 16_000:], mixture[2, :100_000])
    fast, truth = (soxr.resample(x[1, 16_000:], 8000, 11_025.5) for x in (mixture, own))
    sf.write(files[1], fast, 11_025, "PCM_24")
    command = ["separate", *files, "--method", "debleed", "-o", "out"]
    assert "m1.wav starts 2.00 s after m0.wav" in cli(*command).err
    assert "leave out --save-demixer" in cli(*command, "--sync", "--save-demixer", "d.npz").err
    outcome = cli(*command, "--sync", "--json")
    assert set(json.loads(outcome.out)["outputs"]["clocks"]) == {
        "recording",
        "offset_ms",
        "drift_ppm",
    }
    for file, voice in zip(files, [own[0], truth, own[2, :100_000]], strict=True):
        (raw, rate), (cleaned, same) = sf.read(file), sf.read(f"out/{file}")
        assert (len(cleaned), same) == (len(raw), rate)
        assert snr(cleaned, voice) > snr(raw, voice) + 8
    np.testing.assert_array_equal(*read_files("m0.wav", "out/m0.wav")[:, :36_000])


@pytest.mark.parametrize("loser", [0, 1])
def test_a_track_that_lost_samples_is_cleaned_on_both_sides_of_the_loss(cli, loser):
    mixture, own = (list(tracks) for tracks in interview())
    for tracks in (mixture, own):
        tracks[loser] = np.delete(tracks[loser], 24_000 + np.arange(256))
    files = write_tracks(*mixture)
    outcome = cli("separate", *files, "--method", "debleed", "--sync", "--start", 0.5, "-o", "out")
    assert re.search(rf"m{loser}.wav lost 256 samples \(32.0 ms\) at (2.9|3.0)", outcome.err)
    for file, raw, voice in zip(files, mixture, own, strict=True):
        assert snr(sf.read(f"out/{file}")[0], voice[4000:]) > snr(raw, voice) + 8


def test_tracks_that_are_a_little_out_of_step_are_cleaned_as_well_and_keep_their_timing():
    mixture, own = (
        np.array([x[0, 640:-640], x[1, 1280:], x[2, :-1280]]) for x in interview()
    )  # by 80 ms
    cleaned = flowbss.separate(mixture, 8000, method="debleed")
    in_step = flowbss.separate(interview()[0], 8000, method="debleed")
    shared = np.s_[:, 2000:-2000]  # at the ends, a track has bleed from before the others began
    assert np.all(snr(cleaned[shared], own[shared]) > snr(in_step, interview()[1]) - 3)
    np.testing.assert_array_equal(cleaned[0, 2000:36_000], mixture[0, 2000:36_000])


def test_tracks_may_differ_in_length_and_one_that_clips_turns_nothing_down(cli):
    mixture, own = interview()
    gain = 2 / np.abs(mixture[0]).max()
    files = write_tracks(np.clip(gain * mixture[0], -1, 1), mixture[1, :-800], mixture[2])
    outcome = cli("separate", *files, "--method", "debleed", "-o", "out")
    assert (outcome.status, outcome.err) == (0, "")
    np.testing.assert_array_equal(*read_files("m0.wav", "out/m0.wav")[:, :36_000])
    assert snr(sf.read("out/m1.wav")[0], own[1, :-800]) > 18


def test_a_track_keeps_its_tags_and_its_place_in_time(cli):
    files = write_tracks(*interview()[0])
    with sf.SoundFile(files[0], "w", 8000, 1) as file:
        file.title = "Episode 1"
        file.write(interview()[0][0])
    wave, chunk = Path(files[0]).read_bytes(), b"bext" + struct.pack("<I338xQ256x", 602, 10**10)
    size = struct.pack("<I", len(wave) + len(chunk) - 8)
    Path(files[0]).write_bytes(b"RIFF" + size + b"WAVE" + chunk + wave[12:])
    for _ in range(2):  # it is still ours to replace
        assert cli("separate", *files, "--method", "debleed", "--start", 1, "-o", "out").status == 0
    with sf.SoundFile("out/m0.wav") as file:
        assert (file.title, file.frames, "bext" in file.extra_info) == ("Episode 1", 104_000, True)
    assert struct.pack("<I338xQ", 602, 10**10 + 8000) in Path("out/m0.wav").read_bytes()


def test_a_saved_demixer_takes_its_files_in_any_order_and_leaves_a_mute_silent(cli):
    files = write_tracks(*interview()[0])
    cli("separate", *files, "--method", "debleed", "-o", "out", "--save-demixer", "d.npz")
    write_tracks(*muted({1: (0, 1)}))
    assert cli("apply", "d.npz", *files[::-1], "-o", "again").status == 0
    cleaned = read_files(*(f"again/{file}" for file in files))
    assert not cleaned[1, :8000].any()
    assert snr(cleaned, interview()[1]).min() > 20


def test_the_gains_change_nothing_else():
    gains = np.array([[1], [0.05], [2]])
    uneven = flowbss.separate(interview()[0], 8000, method="debleed")
    even = flowbss.separate(interview((1, 1, 1))[0], 8000, method="debleed")
    assert snr(uneven, even * gains).min() > 40


@pytest.mark.parametrize("spans", [{1: (0, 3)}, {1: (0, 4.9), 2: (12.2, 14)}])
def test_a_muted_stretch_stays_silent_and_the_rest_is_cleaned(spans):
    mixture, own = muted(spans), interview()[1]
    cleaned = flowbss.separate(mixture, 8000, method="debleed")
    assert not cleaned[1, : int(spans[1][1] * 8000)].any()
    assert np.all(snr(cleaned, own) > snr(mixture, own) + 10)


def test_a_gated_guest_who_says_one_word_in_a_minute_is_still_close():
    mixture = close_microphones(conversation([[(0, 69)], [(69, 70)]], 70)).sum(axis=0)
    mixture[1, : 69 * 8000] = 0
    assert RouteMixture().blind_kind(Signal(mixture, 8000)) == "close"


def test_sources_may_not_leave_out_a_talker_but_may_give_one_two_microphones():
    with pytest.raises(flowbss.FlowError, match="3 microphones have a talker of their own"):
        flowbss.separate(interview()[0], 8000, method="debleed", sources=2)
    heard = close_microphones(DRY)[:2]
    heard[:, 2] = np.roll(heard[:, 1], 2, axis=-1)
    cleaned = flowbss.separate(heard.sum(axis=0), 8000, method="debleed", sources=2)
    assert snr(cleaned, heard[[0, 1, 1], OWN]).min() > 20


def test_a_band_that_alignment_misplaced_returns_to_its_microphone():
    result = Graph.load("debleed").run(
        {"mixture": Signal(interview()[0], 8000)}, keep="clean.align"
    )
    order = np.tile(OWN, (len(result["clean.align"].data), 1))
    order[100:200] = [1, 2, 0]
    tracks = Istft()(OwnMicrophones()(result["clean.align"].permute(order)))
    assert snr(tracks.data, interview()[1]).min() > 20


def test_dead_and_doubled_microphones_keep_their_places():
    mixture, own = interview()
    with pytest.warns(flowbss.errors.FlowWarning, match="using 3 of 5"):
        cleaned = flowbss.separate([0 * own[0], *mixture, mixture[0] / 2], 8000, method="debleed")
    assert not cleaned[0].any()
    assert snr(cleaned[1:], np.vstack([own, own[0] / 2])).min() > 20


def test_auto_gives_each_voice_at_its_own_microphone_and_says_so():
    mixture, own = interview()
    result = flowbss.separate_array(mixture, 8000)
    assert "close microphones" in result.notes[0]
    assert np.all(snr(result["sources"].data, own) > snr(mixture, own) + 10)


@pytest.mark.parametrize(
    ("mixture", "parameters", "kind"),
    [
        (interview()[0], {}, "close"),
        (interview()[0], {"reference": 0}, "convolutive"),
        (interview()[0], {"sources": 2}, "convolutive"),
        (interview()[0][:, :40_000], {}, "convolutive"),  # one talker
        ((np.eye(3) + 0.05) @ DRY, {}, "instantaneous"),
        (np.array([[1, 0.7], [0, 0.7]]) @ DRY[:2], {}, "instantaneous"),  # left, and centre
        (DRY, {}, "close"),  # gates that no bleed opens
        (muted({1: (0, 2)}), {}, "close"),
        (muted({1: (0, 4.9), 2: (0, 7.9)}), {}, "close"),
        (close_microphones(DRY * [[1], [1], [0]]).sum(axis=0), {}, "close"),  # one never speaks
        (room_scene()["mixture"].data * (np.arange(48_000) > [[-1], [16_000]]), {}, "convolutive"),
    ],
)
def test_only_close_microphones_are_taken_for_them(mixture, parameters, kind):
    assert RouteMixture(**parameters).blind_kind(Signal(mixture, 8000)) == kind
