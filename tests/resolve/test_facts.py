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
    zone.close()
    news.set_result(None)
    await asyncio.sleep(0)
    assert (future.cancelled(), steps) == (True, ["ended"])
