import pytest

from flowbss.recording.layout import Layout


@pytest.mark.parametrize(("rate", "channels"), [(16_000, 2), (16_000, 8), (48_000, 2), (48_000, 8)])
def test_most_of_each_run_is_new_sound(rate, channels):
    layout = Layout.suiting(rate, channels)
    assert 18 * rate <= layout.excerpts * layout.excerpt <= layout.segment / 2
