"""Python's garbage collector, which a command may tune as it owns its process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def garbage_collected_seldom() -> Iterator[None]:
    """By default the collector would walk the objects of every domain in flight many times a second."""
    before = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(200_000, 3, 3)
    try:
        yield
    finally:
        gc.set_threshold(*before)
        gc.unfreeze()
