"""The webhook: a signed summary of each run that ends. Nothing here can fail or delay a run.

Whoever is to send one first claims it in the store. A claim that is given back or runs out lets a daemon
send it again, so a summary arrives at least once if a try ever succeeds, and seldom twice.
"""

import asyncio
import hmac
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct, field, json

from healthcheck.config import Settings
from healthcheck.config.webhook import Webhook
from healthcheck.errors import HealthcheckError
from healthcheck.model.run import Run
from healthcheck.store import Store
from healthcheck.store.backends.documents import update

POLL_SECONDS, TRY_SECONDS, CLAIM_SECONDS = 1, 10, 3600
NEWS_SECONDS = 86_400  # a run that ended longer ago is not announced

log = logging.getLogger(__name__)


class Claims(Struct):
    since: float = field(default_factory=time.time)  # when this store first had a webhook
    until: dict[str, float] = {}  # by the id of a summary


async def announce_runs(store: Store, settings: Settings, leading: Callable[[], bool]) -> None:
    """Announces the runs that end while a daemon works, and those that others have left."""
    if settings.webhook.url is None:
        return
    began = time.time()
    async with asyncio.TaskGroup() as deliveries:
        while True:
            with suppress(HealthcheckError):  # the crawler tells of an outage
                for run in await _claim(store, await store.runs.all(), began) if leading() else ():
                    deliveries.create_task(_announce(store, settings, run, None))
            await asyncio.sleep(POLL_SECONDS)


async def announce(store: Store, settings: Settings, run: Run) -> None:
    """For a scan, which waits only so long."""
    if settings.webhook.url is not None and run.recheck_of is None:
        with suppress(HealthcheckError):
            if await _claim(store, [run], run.finished_at or time.time()):
                await _announce(store, settings, run, settings.webhook.wait)


def _id_of(run: Run) -> str:
    """A run that is retried ends again."""
    return f"{run.testrun}-{round(1000 * (run.finished_at or 0))}"


async def _claim(store: Store, runs: list[Run], since: float) -> list[Run]:
    """Those of the runs that have ended since then, or since an earlier webhook, and are not yet claimed."""
    claimed: list[Run] = []

    def take(body: bytes | None) -> bytes | None:
        now = time.time()
        claims = json.decode(body, type=Claims) if body else Claims(since)
        claims.until = {id: until for id, until in claims.until.items() if until > now}
        oldest = max(min(since, claims.since), now - NEWS_SECONDS)
        ended = [run for run in runs if run.state in ("finished", "cancelled")]
        claimed[:] = [r for r in ended if (r.finished_at or 0) >= oldest and _id_of(r) not in claims.until]
        claims.until |= {_id_of(run): now + CLAIM_SECONDS for run in claimed}
        return json.encode(claims) if claimed or not body else None

    await update(store.database("misc"), "webhook", take)
    return claimed


async def _keep_claim(store: Store, run: Run, seconds: float) -> None:
    def change(body: bytes | None) -> bytes:
        claims = json.decode(body or b"{}", type=Claims)
        claims.until[_id_of(run)] = time.time() + seconds
        return json.encode(claims)

    with suppress(HealthcheckError):
        await update(store.database("misc"), "webhook", change)


async def _announce(store: Store, settings: Settings, run: Run, patience: float | None) -> None:
    from healthcheck.report.news import news_of
    from healthcheck.services.catalogue import catalogue

    again_in: float = 0
    try:
        body = json.encode(await news_of(store, catalogue(settings), run, _id_of(run)))
        async with asyncio.timeout(patience):
            await _deliver(settings.webhook, run, body)
        again_in = 2 * NEWS_SECONDS
    except TimeoutError:
        log.warning("the webhook has not taken the summary of run %d; a daemon would try again", run.testrun)
    except Exception as error:
        trace = not isinstance(error, HealthcheckError)
        log.error("cannot summarise run %d for the webhook: %s", run.testrun, error, exc_info=trace)
        again_in = CLAIM_SECONDS
    finally:
        await _keep_claim(store, run, again_in)


async def _deliver(webhook: Webhook, run: Run, body: bytes) -> None:
    """Only the kind of a failure is logged, since its text would quote the URL, which may hold a secret."""
    import aiohttp

    assert webhook.url and webhook.secret
    signature = hmac.new(webhook.secret.encode(), body, "sha256").hexdigest()
    headers = {"Content-Type": "application/json", "X-Healthcheck-Signature": f"sha256={signature}"}
    async with aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(TRY_SECONDS)) as session:
        for attempt in range(webhook.tries):
            await asyncio.sleep(attempt and webhook.pause * 2 ** (attempt - 1))
            try:
                async with session.post(webhook.url, data=body, allow_redirects=False) as response:
                    if 200 <= response.status < 300:
                        return
                    trouble = f"status {response.status}"
            except (aiohttp.ClientError, TimeoutError, ValueError) as error:
                trouble = type(error).__name__
            tries = f"try {attempt + 1} of {webhook.tries}"
            log.warning(
                "the webhook did not take the summary of run %d (%s): %s", run.testrun, tries, trouble
            )
