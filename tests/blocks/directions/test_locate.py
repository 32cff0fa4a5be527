import numpy as np
import pytest

from flowbss import Directions, FlowError, FlowWarning, Signal
from flowbss.blocks import (
    DemoSpeech,
    DiffuseRoom,
    IdealMasks,
    Locate,
    Prepare,
    Room,
    SelectByDirection,
    Stft,
)
from flowbss.values.directions import angles_between
from flowbss.views.plots.directions import draw_directions

SQUARE = [[0.05, 0], [0, 0.05], [-0.05, 0], [0, -0.05]]


def plane_wave(microphones, azimuth, elevation=0):
    """Noise that reaches a microphone earlier by its way toward the source, over 343 m/s."""
    a, e = np.radians([azimuth, elevation])
    toward = [np.cos(a) * np.cos(e), np.sin(a) * np.cos(e), np.sin(e)]
    leads = [np.dot([*position, 0][:3], toward) / 343 for position in microphones]
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal(8000))
    shifts = np.exp(2j * np.pi * np.outer(leads, np.fft.rfftfreq(8000, 1 / 16000)))
    return Signal(np.fft.irfft(spectrum * shifts), 16000)


@pytest.mark.parametrize(
    ("microphones", "azimuth", "elevation", "found"),
    [
        (SQUARE, 0, 0, 0),
        (SQUARE, 237, 40, 237),
        ([[0, 0], [3, 0], [0, 2]], 301, 0, 301),
        ([[0, 0], [0.1, 0]], 35, 0, 35),
        ([[0.1, 0], [0, 0]], 35, 0, 35),
        ([[0, 0], [0.1, 0]], -35, 0, 35),  # a line has two sides that sound alike
        ([[0, 0], [0, 0.1]], 200, 0, 340),
        ([[0, 0, 0], [0.1, 0, 0], [0, 0, 0.1]], 60, -30, 60),  # on a wall
    ],
)
def test_a_plane_wave_is_found_to_the_degree(microphones, azimuth, elevation, found):
    directions = Locate(microphones=microphones)(plane_wave(microphones, azimuth, elevation))
    assert directions["azimuth"].tolist() == [found]


def test_coherence_is_one_for_a_plane_wave_and_near_zero_for_unrelated_noise():
    noise = Signal(np.random.default_rng(0).standard_normal((4, 32000)), 16000)
    found = [Locate(radius=0.05)(x)["coherence"][0] for x in (plane_wave(SQUARE, 70), noise)]
    assert found == pytest.approx([1, 0], abs=0.05)


def test_a_dead_microphone_keeps_its_place():
    wave = Signal(plane_wave(SQUARE, 100).data * [[1], [0], [1], [1]], 16000)
    with pytest.warns(FlowWarning, match="is dead"):
        ready = Prepare()(wave)
    assert [Locate(radius=0.05)(each)["azimuth"][0] for each in (wave, ready)] == [100, 100]


def test_talkers_in_a_room_are_found_from_sources_or_masks():
    azimuths = np.array([200, 20, 50])
    places = [[3 + 1.5 * np.cos(a), 2.5 + 1.5 * np.sin(a), 1.5] for a in np.radians(azimuths)]
    array = [[3 + x, 2.5 + y, 1.2] for x, y in SQUARE]
    room = Room(size=(6, 5, 3), rt60=0.3, microphones=array, positions=places)
    scene = room.all_outputs(DemoSpeech(count=3, duration=3)())
    masks = IdealMasks()(Stft(ms=32)(scene["mixture"]), scene["images"])
    for guide in scene["images"].at(0), masks:
        found = Locate(radius=0.05)(scene["mixture"], guide)["azimuth"]
        assert angles_between(found, azimuths).max() <= 3


def test_a_silent_source_is_told_drawn_as_such_and_never_picked():
    voice = DemoSpeech(count=1, duration=1)()
    scene = DiffuseRoom(rt60=0.1, angles=[30], microphones=3).all_outputs(voice)
    sources = Signal(scene["images"].at(0).data * [[0], [1]], voice.rate, names=["_a$", "b"])
    with pytest.warns(FlowWarning, match="source 0 is silent"):
        directions = Locate(spacing=0.15)(scene["mixture"], sources)
    labels = [text.get_text() for text in draw_directions(directions).legends[0].get_texts()]
    assert labels == ["_a$: silent", "b: 120°"]
    assert SelectByDirection(azimuth=0, within=180)(sources, directions).names == ("b",)


def test_sources_are_picked_around_the_circle_and_each_only_once():
    directions = Directions(np.array([350, 100, 130]), np.eye(3), np.zeros((2, 3)))
    sources = Signal(np.eye(3), 1, names=["a", "b", "c"])
    assert SelectByDirection(azimuth=10)(sources, directions).names == ("a",)
    assert SelectByDirection(azimuth=[112, 105])(sources, directions).names == ("c", "b")
    with pytest.warns(FlowWarning, match="within 30 degrees of 200, so it kept the one at 130"):
        SelectByDirection(azimuth=200)(sources, directions)
    assert directions.permute([2, 0, 1])["azimuth"].tolist() == [130, 350, 100]


@pytest.mark.parametrize(
    ("geometry", "message"),
    [
        ({}, "give one of"),
        ({"radius": 1, "spacing": 1}, "give one of"),
        ({"microphones": [[0, 0, 0], [0, 0, 1]]}, "share one x and y"),
        ({"microphones": SQUARE[:3]}, "has 4 microphones"),
    ],
)
def test_a_wrong_geometry_is_refused(geometry, message):
    with pytest.raises(FlowError, match=message):
        Locate(**geometry)(plane_wave(SQUARE, 0))
