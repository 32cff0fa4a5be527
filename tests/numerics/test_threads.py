import multiprocessing
import sys

import numpy as np
import pytest

from flowbss.numerics.threads import CHUNK_ELEMENTS, map_ahead, map_chunks, using_threads


def slices(count=10):
    return map_chunks(lambda part: (part.start, part.stop), count, CHUNK_ELEMENTS // 3)


def test_chunks_cover_the_range_whatever_the_thread_count():
    for threads in (1, 2, 7):
        with using_threads(threads):
            assert slices() == [(0, 2), (2, 5), (5, 7), (7, 10)]


def test_chunked_work_may_itself_be_chunked():
    assert map_chunks(lambda _: slices(), 8, CHUNK_ELEMENTS) == [slices()] * 8


def test_an_error_in_any_chunk_reaches_the_caller():
    with pytest.raises(np.linalg.LinAlgError):
        map_chunks(lambda part: np.linalg.inv([[part.start - 5.0]]), 20, CHUNK_ELEMENTS)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_gets_a_working_pool():
    expected = slices()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(slices() != expected)
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_map_ahead_keeps_the_order_and_fetches_few_items_early(threads):
    fetched = []
    items = (fetched.append(n) or n for n in range(9))
    with using_threads(threads):
        results = [(square, len(fetched)) for square in map_ahead(lambda n: n * n, items)]
    assert [square for square, _ in results] == [n * n for n in range(9)]
    assert all(count <= n + 3 for n, (_, count) in enumerate(results))
