"""Tunes the process for large jobs, and puts it back as it was, since it may be another program's."""

import gc
import resource
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager


def _shared(change: Callable[[], Iterator[None]]) -> Callable[[], Iterator[None]]:
    """Jobs may overlap, so the first makes the change and the last undoes it."""
    lock, undo, jobs = threading.Lock(), ExitStack(), 0

    def hold() -> Iterator[None]:
        nonlocal jobs
        with lock:
            if not jobs:
                undo.enter_context(contextmanager(change)())
            jobs += 1
        try:
            yield
        finally:
            with lock:
                jobs -= 1
                if not jobs:
                    undo.close()

    return hold


@contextmanager
@_shared
def garbage_collected_seldom() -> Iterator[None]:
    """By default the collector would walk the objects of every domain in flight many times a second.

    They leave next to no cycles, so it runs only when the heap has grown by more than all of them.
    """
    before, frozen_by_others = gc.get_threshold(), gc.get_freeze_count()
    if not frozen_by_others:
        gc.freeze()
    gc.set_threshold(1_000_000, 1, 1)
    yield
    gc.set_threshold(*before)
    if not frozen_by_others:
        gc.unfreeze()


@contextmanager
@_shared
def many_open_files() -> Iterator[None]:
    from healthcheck.crawl.process import raise_open_file_limit

    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    raise_open_file_limit()
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)
