"""Runs a fact without a task. A domain has some fifty, and half of them end without ever waiting."""

import asyncio
from collections.abc import Coroutine
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")


def drive(coroutine: Coroutine[Any, Any, T], outcome: asyncio.Future[T], _awaited: object = None) -> None:
    """Run it up to its first wait now, and the rest as what it awaits is done. It may await only futures."""
    if outcome.done():  # cancelled
        coroutine.close()
        return
    try:
        awaited = coroutine.send(None)
    except StopIteration as stop:
        outcome.set_result(stop.value)
    except asyncio.CancelledError:
        outcome.cancel()
    except Exception as failure:
        outcome.set_exception(failure)
    else:
        awaited._asyncio_future_blocking = False  # asyncio's protocol for whoever takes a yielded future
        awaited.add_done_callback(partial(drive, coroutine, outcome))
