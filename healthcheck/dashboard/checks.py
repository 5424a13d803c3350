"""Checks on demand: who may start one, how many may run, and the results that a browser comes back for."""

import asyncio
import logging
import math
import secrets
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field

from healthcheck.cache import Cache
from healthcheck.config import Settings
from healthcheck.dashboard.access import Visitor
from healthcheck.dashboard.background import Background
from healthcheck.dashboard.refusal import Refusal, missing
from healthcheck.errors import BadInput, Unavailable
from healthcheck.services import checks
from healthcheck.services.checks import CheckOutcome, CheckRequest, Quota
from healthcheck.store import Store

HOUR = 3600
KEPT, KEPT_SECONDS = 500, HOUR

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Started:
    """A check that a browser has asked for. Only its owner sees it."""

    owner: str
    domain: str
    form: dict[str, str]  # what to send to have it again
    task: asyncio.Task[CheckOutcome]
    at: float = field(default_factory=time.monotonic)


class Checks:
    def __init__(self, store: Store, settings: Settings, rate_limit: Quota, background: Background) -> None:
        self._store, self._settings = store, settings
        self._rate_limit, self._background = rate_limit, background
        self._under_way: set[asyncio.Task[CheckOutcome]] = set()
        self._starts: defaultdict[str, deque[float]] = defaultdict(deque)  # by user, in the last hour
        self._kept = Cache[str, Started](KEPT)

    def start(self, visitor: Visitor, request: CheckRequest) -> asyncio.Task[CheckOutcome]:
        """A check that is refused does not count against the quota."""
        limits, now, starts = self._settings.dashboard, time.monotonic(), self._starts[visitor.name]
        quota = (visitor.user and visitor.user.quota) or limits.checks_per_hour
        while starts and starts[0] <= now - HOUR:
            starts.popleft()
        if len(starts) >= quota:
            wait = math.ceil(starts[-quota] + HOUR - now)
            message = (
                f"your quota of {quota:,} checks an hour is used; try again in {math.ceil(wait / 60)} min"
            )
            raise Refusal(429, message, wait)
        if len(self._under_way) >= limits.checks_at_once:
            raise Refusal(429, "too many checks are under way just now; try again", retry_after=2)
        starts.append(now)
        task = self._background.start(self._check(request), f"checking {request.domain}")
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        return task

    async def _check(self, request: CheckRequest) -> CheckOutcome:
        optouts = await self._store.optouts.active()
        try:
            return await checks.check(self._settings, request, optouts, quota=self._rate_limit)
        except (Unavailable, BadInput) as error:  # our network or our settings, whose details are not theirs
            log.error("%s could not be checked: %s", request.domain, error)
            raise Refusal(
                503, "not measured, through a fault on our side; the server's log says why"
            ) from None

    def keep(self, started: Started) -> str:
        id = secrets.token_urlsafe(12)
        self._kept.put(id, started, KEPT_SECONDS)
        return id

    def find(self, visitor: Visitor, id: str) -> Started:
        started = self._kept.get(id)
        if started is None or started.owner != visitor.name:
            raise missing("test (they are kept for an hour)")
        return started
