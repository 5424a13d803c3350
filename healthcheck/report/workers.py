"""Spreads work on many results over the processors."""

import asyncio
import gc
import signal
from collections import deque
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, TypeVar

from healthcheck.model import operators

T = TypeVar("T")
MOST_PROCESSES = 3  # each takes up to 200 MB, and all with their parent must stay under 1 GB
IDLE_SECONDS = 120  # after which a process ends by itself, as it must if its parent was killed


def _prepare_process(operators_file: str | None) -> None:
    operators.use_own_file(operators_file)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # its parent ends it
    gc.set_threshold(200_000, 3, 3)


async def in_order(
    work: Callable[..., T], jobs: AsyncIterator[tuple[Any, ...]], *shared: object
) -> AsyncIterator[T]:
    """`work(*shared, *job)` for each job. A lone job is not worth a process, and is done in a thread."""
    first, job = await anext(jobs, None), await anext(jobs, None)
    if first is None or job is None:
        if first is not None:
            yield await asyncio.to_thread(work, *shared, *first)
        return
    # The standard library's processes would run the main module again, which may be a user's script.
    import loky  # type: ignore[import-untyped]

    size = min(loky.cpu_count(), MOST_PROCESSES)
    pool = loky.ProcessPoolExecutor(
        size, timeout=IDLE_SECONDS, initializer=_prepare_process, initargs=(operators.own_file,)
    )
    start = partial(asyncio.get_running_loop().run_in_executor, pool, work, *shared)
    running = deque([start(*first)])
    try:
        while job is not None:
            running.append(start(*job))
            if len(running) > size + 1:
                yield await running.popleft()
            job = await anext(jobs, None)
        while running:
            yield await running.popleft()
    finally:
        for future in running:
            future.add_done_callback(asyncio.Future.exception)
        pool.shutdown(wait=False, kill_workers=bool(running))
