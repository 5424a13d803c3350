import asyncio

import pytest

from healthcheck.engine.net import congestion
from healthcheck.engine.net.congestion import Sockets, Throttle


class Clock:
    now = 1000.0


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(congestion, "monotonic", lambda: clock.now)
    return clock


def second(throttle, clock, answers, retried, servers=30, duplicates=0):
    """One window, with answers from 30 servers."""
    clock.now += 1
    loss = throttle.loss
    loss.answers, loss.duplicates, loss.servers = answers, duplicates, set(map(str, range(30)))
    for n in range(retried):
        loss.recovered(str(n % servers), clock.now - 0.5)
    throttle.adjust(clock.now)


@pytest.mark.parametrize(
    "window",
    [{"retried": 50}, {"retried": 500, "servers": 4}, {"retried": 500, "duplicates": 480}],
    ids=["light loss", "one provider's limit", "late replies"],
)
def test_what_is_not_our_own_cap_slows_nothing(clock, window):
    throttle = Throttle()
    second(throttle, clock, 1000, **window)
    assert not throttle.rate


def test_the_rate_settles_near_a_cap_and_is_lifted_after_it(clock):
    throttle, rates = Throttle(), []
    for _ in range(60):
        sent = throttle.rate or 5000
        second(throttle, clock, 500 if sent > 500 else int(sent), int(500 * max(0, 1 - 500 / sent)))
        rates.append(throttle.rate)
    assert 400 < min(rates) <= max(rates) < 750
    for _ in range(congestion.CALM_WINDOWS):
        second(throttle, clock, 1000, 0)
    assert not throttle.rate


def test_loss_that_slowing_does_not_cure_does_not_stop_the_crawl(clock):
    throttle = Throttle()
    for _ in range(60):
        answers = int(throttle.rate or 2000)
        second(throttle, clock, answers, answers // 3)
    assert throttle.rate == 500


async def test_connections_stay_under_a_cap_that_drops_them(clock):
    sockets = Sockets(2000)
    for n in range(60):
        clock.now += n == 59
        sockets.connected(str(n), clock.now - 1 if n % 2 else None)
    assert 30 < sockets.limit < 60
    for _ in range(sockets.limit):
        await sockets.acquire()
    gone, waiting = (asyncio.create_task(sockets.acquire()) for _ in range(2))
    await asyncio.sleep(0)
    assert not waiting.done()
    sockets.release()
    gone.cancel()
    await waiting


def test_after_a_lockout_the_limit_stays_at_half_for_a_while(clock):
    sockets = Sockets(2000)
    for n in range(60):
        sockets.connected(str(n), None)
    sockets.locked_out()
    limits = []
    for _ in range(2):
        clock.now += 0.6 * congestion.LOCKOUT_MEMORY
        sockets.connected("another", None)
        limits.append(sockets.limit)
    assert limits[0] == 30 < limits[1]
