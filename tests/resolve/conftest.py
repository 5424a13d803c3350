from contextlib import closing

import pytest

from healthcheck.zone.world import World


@pytest.fixture
async def world(tree):
    with closing(World(tree.settings())) as world:
        await world.reach.start()
        yield world
