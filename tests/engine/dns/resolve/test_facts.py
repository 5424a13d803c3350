import asyncio

import pytest

from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.errors import NotMeasured


async def test_a_fact_is_found_out_once_and_its_failure_reaches_all_who_need_it(network):
    zone, runs = Zone(network, "a.test"), []

    async def failing(zone):
        runs.append(zone.name)
        await asyncio.ensure_future(asyncio.sleep(0.01))
        raise NotMeasured("no way")

    async def dependent(zone):
        return await zone.get(failing)

    for future in zone.get(dependent), zone.get(failing):
        with pytest.raises(NotMeasured, match="no way"):
            await future
    assert runs == ["a.test"]


async def test_closing_the_zone_ends_the_facts_that_still_wait(network):
    zone, news, steps = Zone(network, "a.test"), asyncio.get_running_loop().create_future(), []

    async def waiting(zone):
        try:
            await news
            steps.append("went on")
        finally:
            steps.append("ended")

    future = zone.get(waiting)
    await asyncio.sleep(0)
    zone.close()
    await asyncio.wait([future])
    assert (future.cancelled(), steps) == (True, ["ended"])


async def test_a_fact_may_yield_to_the_loop(network):
    async def yielding(zone):
        await asyncio.sleep(0)
        return zone.name

    assert await Zone(network, "a.test").get(yielding) == "a.test"


async def test_a_timeout_in_a_fact_reaches_neither_its_caller_nor_the_fact_that_it_awaited(network):
    zone, news = Zone(network, "a.test"), asyncio.Event()

    async def slow(zone):
        await news.wait()
        return "found"

    async def hasty(zone):
        try:
            async with asyncio.timeout(0.01):
                return await zone.get(slow)
        except TimeoutError:
            return "gave up"

    assert await zone.get(hasty) == "gave up"
    news.set()
    assert await zone.get(slow) == "found"


async def test_a_fact_that_times_out_on_a_semaphore_leaves_it_sound(network):
    slots = asyncio.Semaphore(0)

    async def waiting(zone):
        async with asyncio.timeout(0), slots:
            pass

    with pytest.raises(TimeoutError):
        await Zone(network, "a.test").get(waiting)
    assert slots.locked()
    assert asyncio.current_task().cancelling() == 0
