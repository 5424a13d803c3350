from contextlib import closing

import pytest

from healthcheck.engine.dns.facts.world import World


@pytest.fixture
async def world(tree):
    with closing(World(tree.settings())) as world:
        await world.reach.start()
        yield world
