"""The task that a fact runs in. A domain has some fifty facts, and half of them end without ever waiting.

It follows the protocol for third-party tasks in Python's "Extending asyncio", whose functions are documented
in spite of their underscores. So timeouts, locks and connections work in it as in any task.
"""

import asyncio
from asyncio import _enter_task, _leave_task, current_task
from collections.abc import Coroutine
from contextvars import Context
from typing import Any, TypeVar

T = TypeVar("T")


class EagerTask(asyncio.Future[T]):
    """A task that starts at once. Cancelling it spares another that it awaits, which may have other users."""

    __slots__ = ("_awaited", "_cancel_requests", "_context", "_coroutine", "_must_cancel")
    _awaited: asyncio.Future[Any] | None

    def start(self, coroutine: Coroutine[Any, Any, T], context: Context) -> None:
        """Run the coroutine up to its first wait now, and the rest as what it awaits is done."""
        self._coroutine, self._context = coroutine, context
        self._awaited, self._cancel_requests, self._must_cancel = None, 0, False
        loop = self._loop
        if caller := current_task(loop):
            _leave_task(loop, caller)
        try:
            context.run(self._step)
        finally:
            if caller:
                _enter_task(loop, caller)

    def cancel(self, msg: Any = None) -> bool:
        if self.done():
            return False
        self._cancel_requests += 1
        awaited = self._awaited
        if isinstance(awaited, EagerTask):
            self._must_cancel = True
            if awaited.remove_done_callback(self._step):
                self.get_loop().call_soon(self._step, context=self._context)
        elif awaited is None or not awaited.cancel(msg):
            self._must_cancel = True
        return True

    def cancelling(self) -> int:
        return self._cancel_requests

    def uncancel(self) -> int:
        self._cancel_requests = max(0, self._cancel_requests - 1)
        return self._cancel_requests

    def _step(self, _done: object = None) -> None:
        loop = self._loop
        task: Any = self
        _enter_task(loop, task)
        try:
            if self._must_cancel:
                self._must_cancel = False
                awaited = self._coroutine.throw(asyncio.CancelledError())
            else:
                awaited = self._coroutine.send(None)
        except StopIteration as stop:
            self.set_result(stop.value)
        except asyncio.CancelledError:
            super().cancel()
        except Exception as failure:
            self.set_exception(failure)
            self.exception()  # a failure that nobody awaits is no error, so asyncio must not log it
        else:
            self._awaited = awaited
            if awaited is None:  # asyncio.sleep(0)
                loop.call_soon(self._step, context=self._context)
            else:
                awaited._asyncio_future_blocking = False  # the duty of whoever takes a yielded future
                awaited.add_done_callback(self._step, context=self._context)
        finally:
            _leave_task(loop, task)
