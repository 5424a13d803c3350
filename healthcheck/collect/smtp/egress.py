"""Whether this host gets through on the SMTP port, which many networks block."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from healthcheck.errors import NotMeasured

log = logging.getLogger(__name__)

PROOF_SECONDS = 10  # a block can begin at any time, so a greeting vouches only for failures close to it
GRACE_SECONDS, POLL_SECONDS = 2, 0.05
BLOCKED_AFTER = 8  # timeouts, with no greeting since before the first of them
RETRY_SECONDS = 30


class Egress:
    """The way out on one address family. Only a mail server's greeting proves that it is open."""

    def __init__(self, family: str, port: int) -> None:
        self.doubt = f"this host has not got through on port {port} over {family}, so it may be blocked here"
        self._greeted = self._tried = float("-inf")
        self._timeouts = self._under_way = 0
        self._warned = False

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Raises NotMeasured while the port seems blocked, but for one attempt now and then."""
        if self._timeouts >= BLOCKED_AFTER and monotonic() < self._tried + RETRY_SECONDS:
            if not self._warned:
                log.warning("%s; mail servers are not measured meanwhile", self.doubt)
                self._warned = True
            raise NotMeasured(self.doubt)
        self._tried = monotonic()
        self._under_way += 1
        try:
            yield
        finally:
            self._under_way -= 1

    def greeted(self) -> None:
        self._greeted, self._timeouts = monotonic(), 0

    def timed_out(self, began: float) -> None:
        if not self._proven(began):
            self._timeouts += 1

    async def was_open(self, began: float) -> bool:
        """Ask this before blaming a server. Other attempts get a moment to show that the way is open."""
        until = monotonic() + GRACE_SECONDS
        while not self._proven(began) and monotonic() < until:
            await asyncio.sleep(POLL_SECONDS)
            if not self._under_way:
                break
        return self._proven(began)

    def _proven(self, began: float) -> bool:
        return self._greeted > began - PROOF_SECONDS
