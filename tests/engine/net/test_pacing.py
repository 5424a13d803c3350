import asyncio
import time
from math import ceil

import pytest

from healthcheck.config.dns import Net
from healthcheck.engine.net import pacing
from healthcheck.engine.net.pacing import Allowance, LocalQuota, Pace, Pacer
from healthcheck.engine.net.sharing import Demand


async def test_no_span_holds_more_than_the_rate_allows():
    pacer, began, left = Pacer(Net(rate=100)), time.monotonic(), []

    async def send():
        await pacer.turn("127.0.0.1")
        left.append(time.monotonic() - began)

    await asyncio.gather(*(send() for _ in range(70)))
    assert all(count <= 30 + 100 * seconds for count, seconds in enumerate(left, 1))


@pytest.mark.parametrize("lag", [0.011, 0.21])
@pytest.mark.parametrize("rate", [0.5, 200])
def test_the_rate_is_used_even_by_a_slow_loop_and_no_second_exceeds_it(rate, lag):
    allowance, moments = Allowance(), [100 + step * lag for step in range(int(20 / lag))]
    sent = [now for now in moments for _ in range(allowance.take(Demand(1000, rate), now))]
    assert 0.95 * 20 * rate <= len(sent) <= 20 * rate
    assert all(later - earlier > 1 for earlier, later in zip(sent, sent[ceil(rate) :], strict=False))


async def test_a_query_that_leaves_late_counts_in_the_second_in_which_it_leaves(monkeypatch):
    now, quota, demand = [100.0], LocalQuota(), {"a": Demand(9, 1)}
    monkeypatch.setattr(pacing, "monotonic", lambda: now[0])
    assert await quota.lease(demand) == {"a": 1}
    now[0] += 0.9
    await asyncio.sleep(0)
    now[0] += 0.9
    assert await quota.lease(demand) == {"a": 0}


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
