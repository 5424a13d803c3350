import asyncio
import time

from healthcheck.config.dns import Net
from healthcheck.engine.net import pacing
from healthcheck.engine.net.pacing import Pace, Pacer


async def test_no_span_holds_more_than_the_rate_allows():
    pacer, began, left = Pacer(Net(rate=100)), time.monotonic(), []

    async def send():
        await pacer.turn("127.0.0.1")
        left.append(time.monotonic() - began)

    await asyncio.gather(*(send() for _ in range(40)))
    assert all(count <= 5 + 95 * seconds for count, seconds in enumerate(left, 1))


async def test_one_busy_address_does_not_hold_up_another():
    pacer = Pacer(Net(rate=1))
    busy = asyncio.gather(*(pacer.turn("127.0.0.1") for _ in range(100)))
    await pacer.turn("127.0.0.2")
    assert not busy.done()
    busy.cancel()
    pacer.close()


async def test_a_network_has_its_own_rate():
    pacer = Pacer(Net(rates={"127.1.0.0/16": 5000, "127.2.0.0/16": 0}))
    assert [pacer.pace_for(f"127.{n}.0.1").rate for n in (1, 2, 3)] == [5000, 0, 200]


def test_the_rate_halves_under_heavy_loss_and_comes_back(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(pacing, "monotonic", lambda: now[0])
    pace = Pace(200)
    pace.answered = 100
    for _ in range(10):
        pace.lost()
    assert (pace.rate, pace.limiting) == (200, False)
    for _ in range(10):
        pace.lost()
    assert (pace.rate, pace.limiting) == (100, True)
    now[0] += 60
    assert (pace.rate, pace.limiting) == (200, False)
