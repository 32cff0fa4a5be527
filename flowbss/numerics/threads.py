"""One thread pool for all the numerical work.

Work is cut into chunks whose bounds depend on the data alone, and BLAS is held to one thread,
so no result depends on the number of threads.
"""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from flowbss.numerics.cgroups import core_limit

T = TypeVar("T")
U = TypeVar("U")

CHUNK_ELEMENTS = 1 << 17  # enough work to hide a call's overhead, and still within the cache
GPU_CHUNK_ELEMENTS = 1 << 26  # enough work to fill a GPU

_threads: ContextVar[int | None] = ContextVar("threads", default=None)
_chunk_elements = ContextVar("chunk_elements", default=CHUNK_ELEMENTS)


def available_cores() -> int:
    """How many cores this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, core_limit()))


class _SerialBlas:
    """Holds BLAS to one thread while any caller is inside, as the setting is process-wide."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._limit = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limit.enter_context(_controller().limit(limits=1, user_api="blas"))
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.close()


_serial_blas = _SerialBlas()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """The pool of one process: a forked child inherits the object, but not its threads."""
    return ThreadPoolExecutor(available_cores(), thread_name_prefix="flowbss")


@contextmanager
def using_threads(count: int | None = None) -> Iterator[None]:
    """Run the body's chunks on `count` threads: by default as before, or one a core."""
    token = _threads.set(count or _threads.get())
    try:
        with _serial_blas:
            yield
    finally:
        _threads.reset(token)


@contextmanager
def using_gpu() -> Iterator[None]:
    """Run the body's chunks one after another, and make them large."""
    token = _chunk_elements.set(GPU_CHUNK_ELEMENTS)
    try:
        with using_threads(1):
            yield
    finally:
        _chunk_elements.reset(token)


def chunks(count: int, elements_each: int) -> list[slice]:
    """Consecutive slices of `range(count)`, where one index stands for `elements_each` numbers."""
    wanted = -(-count * elements_each // _chunk_elements.get())
    if min(count, wanted) <= 1:
        return [slice(0, count)]
    parts = min(count, wanted + wanted % 2)  # an odd one out would leave a core idle
    return [slice(count * n // parts, count * (n + 1) // parts) for n in range(parts)]


def map_chunks(work: Callable[[slice], T], count: int, elements_each: int) -> list[T]:
    """Call `work` on each of the `chunks`, in parallel, and list the results."""
    parts = chunks(count, elements_each)
    if len(parts) == 1:
        return [work(parts[0])]
    waiting = deque(range(len(parts)))
    results: dict[int, T] = {}

    def drain(take: Callable[[], int]) -> None:
        token = _threads.set(1)  # work that is itself chunked stays on its thread
        try:
            while (index := _taken(take)) is not None:
                results[index] = work(parts[index])
        finally:
            _threads.reset(token)
            waiting.clear()  # after an error or Ctrl-C, leave nothing for the other threads

    threads = min(_threads.get() or available_cores(), len(parts))
    # From opposite ends, two threads meet the same data in call after call, still in their caches.
    helpers = [_pool(os.getpid()).submit(drain, waiting.pop) for _ in range(threads - 1)]
    try:
        drain(waiting.popleft)
    finally:  # no helper may go on writing after this call
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [results[index] for index in range(len(parts))]


def _taken(take: Callable[[], int]) -> int | None:
    try:
        return take()
    except IndexError:
        return None


def map_each(work: Callable[[int], T], count: int) -> list[T]:
    """`work(0)`, `work(1)` and so on, in parallel: for a few large tasks."""
    return map_chunks(lambda part: work(part.start), count, _chunk_elements.get())


def map_ahead(work: Callable[[U], T], items: Iterable[U]) -> Iterator[T]:
    """`work` on each of some large `items`, two at a time, while this thread fetches the next."""
    if (threads := _threads.get() or available_cores()) == 1:
        yield from map(work, items)
        return

    def within_share(item: U) -> T:
        _threads.set(threads // 2)
        return work(item)

    with ThreadPoolExecutor(2, thread_name_prefix="flowbss") as pool:
        running = deque[Future[T]]()
        for item in items:
            if len(running) == 2:
                yield running.popleft().result()
            running.append(pool.submit(within_share, item))
        yield from (future.result() for future in running)
