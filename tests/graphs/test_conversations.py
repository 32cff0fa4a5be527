"""What `auto` makes of people who take turns or move, when it is told nothing."""

from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from talkers import RATE, meeting, swaying, walking

import flowbss
from flowbss import FlowError, FlowWarning, Graph, Signal
from flowbss.blocks import AddNoise, DiarisationError, ReadActivity, RouteMixture
from helpers import DATA, files_in, needs_data, read_files, room_scene, sdr_gain, snr


def auto(scene, **settings):
    graph = Graph.load("auto")
    for key, value in settings.items():
        graph = graph.set(key, value)
    return graph.run({"mixture": scene["mixture"]})


@pytest.fixture
def separate(cli):
    def run(scene, *options):
        sf.write("talk.wav", scene["mixture"].data.T, RATE, "FLOAT")
        outcome = cli("separate", "talk.wav", "-o", "out", *options)
        assert outcome.status == 0, outcome.err
        return outcome

    return run


def closest(found, scene):
    """For each talker, the track that is most like them."""
    return found[np.argmax(scene["images"].data[:, 0] @ found.T, axis=1)]


@pytest.mark.parametrize(("talkers", "microphones"), [(2, 6), (3, 2)])
def test_each_talker_gets_a_track_that_is_silent_between_their_turns(talkers, microphones):
    result = auto(scene := meeting(talkers, microphones))
    assert result["sources"].sources == talkers
    tracks, truth = closest(result["sources"].data, scene), scene["activity"]
    assert snr(tracks, scene["images"].data[:, 0]).min() > 12
    pauses = ~truth.widened(0.6, 0.8).at(np.arange(tracks.shape[1]) / RATE)
    assert np.abs(tracks[pauses]).max() < 1e-3 * np.abs(tracks).max()
    assert DiarisationError()(result["activity"], truth).means["der"] < 12


@pytest.mark.parametrize("sources", [None, 1])
def test_one_talker_loses_the_noise_to_the_background(sources):
    result = auto(scene := meeting(1, 4, 6, snr=5), sources=sources)
    voice, microphone = scene["images"].data[0, 0], scene["mixture"].data[0]
    (track,) = result["sources"].data
    assert snr(track, voice) > snr(microphone, voice) + 5
    assert snr(result["background"].data[0], microphone - voice) > 5


def test_the_command_writes_files_that_add_up_and_says_who_spoke_how_long(separate):
    outcome = separate(scene := meeting(3, 2))
    assert outcome.err == ""
    assert "This is a conversation of 3 talkers in a room." in outcome.out
    tracks = [f"source_{n}.wav" for n in (1, 2, 3)]
    assert {"background.wav", "activity.rttm", *tracks} <= set(files_in("out"))
    microphone = scene["mixture"].data[0]
    assert snr(read_files(*Path("out").glob("*.wav")).sum(axis=0), microphone) > 45
    turns = ReadActivity(path="out/activity.rttm")()
    for name, seconds in zip(turns.names, turns.talk_times, strict=True):
        assert any(name in line and f"{seconds:.1f} s" in line for line in outcome.out.splitlines())
        (track,) = read_files(f"out/{name}.wav")
        own = turns.at(np.arange(len(track)) / RATE)[turns.names.index(name)]
        assert np.sum(track[own] ** 2) > 0.98 * np.sum(track**2)


def test_the_users_turns_put_each_name_on_its_voice(separate):
    scene, names = meeting(3, 2), ["zoe", "adam", "mia"]
    lines = [
        f"SPEAKER talk 1 {start:.3f} {stop - start:.3f} <NA> <NA> {name} <NA> <NA>\n"
        for name, turns in zip(names, scene["activity"].turns, strict=True)
        for start, stop in turns
    ]
    Path("turns.rttm").write_text("".join(lines))
    assert separate(scene, "--activity", "turns.rttm").err == ""
    tracks = read_files(*(f"out/{name}.wav" for name in names))
    assert snr(tracks, scene["images"].data[:, 0]).min() > 12
    assert sorted(ReadActivity(path="out/activity.rttm")().names) == sorted(names)


def test_fewer_sources_than_talkers_are_the_loudest_and_the_rest_is_background():
    scene = meeting(3, 4)
    images = scene["images"].data * np.reshape([1, 0.5, 1.4], (3, 1, 1))
    result = auto({"mixture": Signal(images.sum(axis=0), RATE)}, sources=2)
    found = np.vstack([result["sources"].data, result["background"].data])
    assert snr(found, images[[2, 0, 1], 0]).min() > 10


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (None, "This is a room with 2 sources sounding at once."),
        ("conversation", "This is a conversation of 2 talkers in a room."),
        ("close", "These are close microphones"),
        ("panned", "This is a mixture without delays"),
    ],
)
def test_the_summary_names_the_kind_which_can_be_forced(separate, kind, words):
    options = ("--set", f"kind={kind}") if kind else ()
    assert words in separate(room_scene(duration=4), *options).out


def test_a_conversation_can_be_forced_through_the_linear_filters(separate):
    scene = meeting(2, 3, 6)
    assert "2 sources sounding at once" in separate(scene, "--set", "kind=simultaneous").out
    tracks = closest(read_files("out/source_1.wav", "out/source_2.wav"), scene)
    assert snr(tracks, scene["images"].data[:, 0]).min() > 10


def test_a_setting_reaches_the_block_of_that_name_in_a_branch(separate):
    gains = []
    for steps in (1, 30):
        rough = "--set", f"ica.iterations={steps}", "--set", "ilrma.iterations=1"
        separate(scene := room_scene(duration=4), *rough)
        gains.append(
            sdr_gain(Signal(read_files("out/source_1.wav", "out/source_2.wav"), RATE), scene)
        )
    assert gains[1] > gains[0] + 1


@pytest.mark.parametrize("scene", [swaying, walking])
def test_talkers_who_move_each_keep_one_track_better_than_fixed_filters_do(scene):
    found = auto(scene := scene())["sources"]
    assert found.sources == 2
    fixed = Graph.load("fast").set("sources", 2).run({"mixture": scene["mixture"]})["sources"]
    assert sdr_gain(found, scene) > max(10, sdr_gain(fixed, scene) + 2)


@needs_data
@pytest.mark.parametrize(
    ("name", "count"),
    [("meeting_room_8ch.flac", 1), ("lee_counting.wav", 2), ("lee_speech_music.wav", 2)],
)
def test_real_recordings_give_a_track_a_source(cli, name, count):
    assert cli("separate", DATA / "recordings" / name, "-o", "out").status == 0
    assert len(list(Path("out").glob("source_*.wav"))) == count


def test_too_high_a_count_is_warned_of():
    with pytest.warns(FlowWarning, match="fewer than 3 talkers|found only 2"):
        flowbss.separate(meeting(2, 4)["mixture"].data, RATE, sources=3)


def test_an_offset_leaves_the_turns_as_they_are():
    mixture = meeting(2, 2)["mixture"].data
    plain, shifted = (flowbss.separate_array(mixture + dc, RATE)["activity"] for dc in (0, 0.3))
    np.testing.assert_allclose(shifted.talk_times, plain.talk_times, atol=0.05)


def test_a_word_in_long_digital_silence_is_not_taken_for_a_panned_mix():
    word = np.pad(room_scene()["mixture"].data[:, 8000:14_000], [(0, 0), (90_000, 90_000)])
    assert RouteMixture().blind_kind(Signal(word, 8000)) == "convolutive"


def test_sensors_may_hold_more_sources_than_channels():
    scene = room_scene(voices=3, microphones=2, rate=2000)
    found = flowbss.separate(scene["mixture"].data, 2000, sources=3)
    assert sdr_gain(Signal(found, 2000), scene) > 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"sources": 5}, "the turns name 2 talkers"), ({"kind": "close"}, "`kind` cannot be close")],
)
def test_options_that_contradict_the_turns_are_refused(options, cause):
    Path("turns.txt").write_text("0\t5\tann\n5\t12\tbob\n")
    with pytest.raises(FlowError, match=cause):
        flowbss.separate(meeting(2, 4)["mixture"].data, RATE, activity="turns.txt", **options)


@pytest.mark.parametrize("microphones", [2, 4])
def test_one_talker_who_sways_and_never_pauses_comes_out_whole(microphones):
    image = swaying(microphones)["images"].data[0]
    mixture = AddNoise(snr=30)(Signal(image, RATE)).data
    (found,) = flowbss.separate(mixture, RATE)
    assert snr(found, image[0]) > snr(mixture[0], image[0]) - 1
