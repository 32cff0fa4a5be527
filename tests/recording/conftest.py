import pytest

from flowbss.recording.layout import Layout


@pytest.fixture
def short_segments(monkeypatch):
    """At 8 kHz, anything over 14 s is then a long recording."""
    layout = Layout(segment=64_000, overlap=12_000, excerpt=12_000, excerpts=4)
    monkeypatch.setattr(Layout, "suiting", lambda *_: layout)
