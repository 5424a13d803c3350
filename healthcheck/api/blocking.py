"""Gives an async function a form that blocks."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import uvloop

P = ParamSpec("P")
T = TypeVar("T")


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The form that blocks is named without `_async`."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return _run_in_thread(function(*args, **kwargs))

    call.__name__ = call.__qualname__ = function.__name__.removesuffix("_async")
    return call


def _run_in_thread(work: Coroutine[Any, Any, T]) -> T:
    """A thread of its own leaves the caller's signal handlers alone, and a notebook's event loop."""
    loop = uvloop.new_event_loop()
    task = loop.create_task(work)

    async def outcome() -> T:
        return await task

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(outcome())

    with ThreadPoolExecutor(1, "healthcheck") as thread:
        try:
            return thread.submit(run).result()
        finally:
            with suppress(RuntimeError):  # the loop is closed, unless the caller was interrupted
                loop.call_soon_threadsafe(task.cancel)
