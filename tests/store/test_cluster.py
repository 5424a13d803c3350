"""On a cluster, two writers of one revision can both be told that their write was stored."""

import asyncio
from contextlib import AsyncExitStack, ExitStack, suppress

import aiohttp
import pytest

from healthcheck.config.store import Store as StoreSettings
from healthcheck.errors import Unavailable
from healthcheck.store import open_store
from tests.crawl.support import until
from tests.support.services import CouchDB, free_port, require_installed

HOSTS = [f"127.0.0.{n}" for n in (2, 3, 4)]


@pytest.fixture
def nodes(tmp_path):
    """Each has an address of its own and the same Erlang port, so that no epmd is needed."""
    require_installed()
    port = free_port()
    with ExitStack() as stack:
        yield [
            stack.enter_context(
                CouchDB(
                    tmp_path / host,
                    vm_args=f"-name couchdb@{host} -setcookie {tmp_path.name} -start_epmd false\n"
                    f"-erl_epmd_port {port} -kernel inet_dist_use_interface {{{host.replace('.', ',')}}}",
                )
            )
            for host in HOSTS
        ]


async def join(nodes):
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        for host in HOSTS[1:]:
            await session.put(f"{nodes[0].url}/_node/_local/_nodes/couchdb@{host}", json={})
        for node in nodes:
            while True:
                members = await (await session.get(f"{node.url}/_membership")).json()
                if len(members["all_nodes"]) == len(members["cluster_nodes"]) == len(HOSTS):
                    break
                await asyncio.sleep(0.1)
    for node in nodes:
        await until(lambda node=node: opens(node), 120)


async def opens(node):
    """On a busy machine, a node that has just joined has been seen to refuse its own administrator."""
    with suppress(Unavailable):
        async with open_store(StoreSettings(url=node.url)):
            return True


async def test_racers_on_a_cluster_get_different_run_numbers(nodes):
    await join(nodes)
    async with AsyncExitStack() as stack:
        stores = [await stack.enter_async_context(open_store(StoreSettings(url=node.url))) for node in nodes]
        numbers = []
        for _ in range(60):
            numbers += await asyncio.gather(*(store.runs.next_number() for store in stores))
    assert len(set(numbers)) == len(numbers)
