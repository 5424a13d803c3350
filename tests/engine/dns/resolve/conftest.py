from contextlib import closing

import pytest

from healthcheck.engine.dns.facts.network import Network


@pytest.fixture
async def network(tree):
    with closing(Network(tree.settings())) as network:
        await network.root_controls.start()
        yield network
