"""How doubts pass through a cache."""

import asyncio
from time import time

from healthcheck import doubt
from healthcheck.cache import Cache
from healthcheck.doubt import Doubt, DoubtScope, Recheck


class Server:
    def __init__(self):
        self.cache, self.visits, self.up = Cache(10), 0, False
        self.may_answer = asyncio.Event()
        self.may_answer.set()

    async def visit(self):
        self.visits += 1
        if not (up := self.up):
            doubt.note(Doubt.SILENCE)
        await self.may_answer.wait()
        return up, 3600

    async def look(self, recheck=None):
        with doubt.within(work := DoubtScope(recheck)):
            return await self.cache.once("key", self.visit), work.doubts()


async def test_a_cached_failure_puts_all_its_users_in_doubt_and_is_tried_anew_by_a_second_look():
    server = Server()
    assert [await server.look(), await server.look()] == [(False, [Doubt.SILENCE])] * 2
    server.up = True
    assert [await server.look(Recheck(time(), 60)) for _ in range(2)] == [(True, [])] * 2
    assert server.visits == 2


async def test_a_second_look_does_not_adopt_a_failure_that_was_under_way():
    server = Server()
    server.may_answer.clear()
    first = asyncio.create_task(server.look())
    while not server.visits:
        await asyncio.sleep(0)
    server.up = True
    second = asyncio.create_task(server.look(Recheck(time(), 0)))
    await asyncio.sleep(0)
    server.may_answer.set()
    assert [await first, await second] == [(False, [Doubt.SILENCE]), (True, [])]


async def test_a_failure_met_twice_a_pause_apart_is_kept_without_doubt():
    server = Server()
    await server.look()
    await server.look(Recheck(time(), 60))
    assert await server.look() == (False, [Doubt.SILENCE])
    await server.look(Recheck(time(), 1e-9))
    assert (await server.look(Recheck(time(), 60)), server.visits) == ((False, []), 3)
