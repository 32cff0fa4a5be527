import html
import re

import numpy as np

from flowbss import Activity
from flowbss.blocks import PlotActivity
from flowbss.views.plots.turns import draw_activity

FOUND = Activity([[[4, 8]], [[0, 2], [3, 5]]], 10)
TRUTH = Activity([[[0, 5]], [[9, 10]], [[4, 7]]], 10, ("ann", "$^$", "<bob>"))


def test_a_reference_talker_lies_in_the_lane_that_matches_or_in_a_new_one():
    [axes] = draw_activity(FOUND, TRUTH).axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert names == ["source_1 (<bob>)", "source_2 (ann)", "($^$)"]
    boxes = [path.get_extents() for bars in axes.collections for path in bars.get_paths()]
    found, true = [(0, 4, 8), (1, 0, 2), (1, 3, 5)], [(1, 0, 5), (0, 4, 7), (2, 9, 10)]
    assert [(round(box.y0), box.x0, box.x1) for box in boxes] == found + true


def test_the_block_draws_any_activity():
    for n, inputs in enumerate([(TRUTH,), (TRUTH, FOUND), (Activity([], 1), TRUTH)]):
        PlotActivity(path=f"{n}.png")(*inputs)
        with open(f"{n}.png", "rb") as file:
            assert file.read(4) == b"\x89PNG"


def test_in_a_notebook_an_activity_is_a_timeline():
    shown = TRUTH._repr_html_()
    bars = re.findall(r"M([\d.]+) \d+h([\d.]+)", shown)
    assert np.array(bars, float).tolist() == [[0, 500], [900, 100], [400, 300]]
    assert html.escape("<bob>") in shown
    assert "<bob>" not in shown
