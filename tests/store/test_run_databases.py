"""On CouchDB a large run has databases of its own, which are dropped whole."""

import gzip
import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from healthcheck.config.store import Store as StoreSettings
from healthcheck.errors import Unavailable
from healthcheck.store import open_store, versions
from healthcheck.store.backends.documents import write
from healthcheck.store.maintenance import copying, retention
from healthcheck.store.repositories import run_databases
from tests.store.test_couchdb import ask
from tests.store.test_released import counts_in

SMALL, LARGE = ["a.se"], ["a.se", "b.se", "c.se"]
FORMAT_2 = Path(__file__).parents[1] / "fixtures/format2"


@pytest.fixture(autouse=True)
def three_domains_are_many(monkeypatch):
    monkeypatch.setattr(run_databases, "LARGE_RUN", len(LARGE))


@pytest.fixture
def store_settings(couch_settings):
    return couch_settings


async def own_databases(store):
    return [name for name in await store.backend.names() if run_databases.shared_name(name) != name]


async def domains_of(store, run):
    return [result.domain async for page in store.results.scan(run) for result in page]


async def test_only_a_large_run_gets_databases_and_raises_the_format(store, store_settings, crawler):
    await crawler.run(SMALL, "small")
    assert (await own_databases(store), await versions.stored_format(store.database("misc"))) == ([], 1)
    async with open_store(store_settings, reading=True) as reader:
        assert await reader.results.count(2) == 0
        await crawler.run(LARGE, "large", failing=["b.se"])
        assert ((await reader.runs.get(2)).state, await domains_of(reader, 2)) == ("finished", LARGE)
        assert await reader.nameservers.count_by_version(2) == {4: 1, 6: 1}
        assert [result.testrun for result in await reader.results.history("a.se", [2, 1, 3])] == [1, 2]
    assert await own_databases(store) == ["nameserver-2", "results-2"]
    assert await versions.stored_format(store.database("misc")) == 2
    assert await store.database("").ids() == ["1-a.se"]


async def test_a_file_keeps_its_tables(sqlite_settings, crawler_of):
    async with open_store(sqlite_settings) as store:
        await crawler_of(store).run(LARGE)
        assert (await own_databases(store), await store.database("").count()) == ([], 3)


@pytest.mark.parametrize(("job", "end"), [("archiving", "archived"), ("deleting", None)])
async def test_the_databases_go_with_the_run_also_after_a_crash(store, store_settings, crawler, job, end):
    for _ in range(3):
        await crawler.run(LARGE)
    await retention.drop(store, await store.runs.get(1), job)
    await store.runs.change(2, lambda run: replace(run, state=job))
    await store.database("results-2").drop()
    async with open_store(store_settings, reading=True):
        assert "nameserver-2" in await own_databases(store)
    async with open_store(store_settings):
        assert await own_databases(store) == ["nameserver-3", "results-3"]
    assert [(run := await store.runs.get(number)) and run.state for number in (1, 2)] == [end, end]
    assert await store.database("misc").ids(run_databases.MARKER) == ["own-databases-3"]
    assert [await store.results.count(number) for number in (1, 2, 3)] == [0, 0, 3]


async def test_what_an_older_daemon_wrote_to_the_shared_database_is_read(store, crawler):
    await crawler.enqueue(LARGE)
    await store.database("").put({"1-a.se": b'{"domain":"a.se","testrun":1,"start":1,"finish":2}'})
    await store.queue.remove(await store.queue.window(1))
    await crawler.gather()
    run = await store.runs.get(1)
    assert (run.state, await domains_of(store, 1)) == ("finished", LARGE)
    await retention.drop(store, run, "deleting")
    assert (await own_databases(store), await store.database("").count()) == ([], 0)


async def test_a_copy_lays_the_runs_out_as_its_target_does(store, store_settings, sqlite_settings, crawler):
    await crawler.run(SMALL, "small")
    await crawler.run(LARGE, "large")
    async with (
        open_store(sqlite_settings) as file,
        open_store(replace(store_settings, prefix=f"again{store_settings.prefix}")) as restored,
    ):
        await copying.copy(store, file, int)
        await copying.copy(file, restored, int)
        assert await own_databases(file) == await file.database("misc").ids(run_databases.MARKER) == []
        assert await own_databases(restored) == ["nameserver-2", "results-2"]
        assert await restored.database("").ids() == ["1-a.se"]
        for copy in file, restored:
            assert [await domains_of(copy, run) for run in (1, 2)] == [SMALL, LARGE]
            assert await copy.nameservers.count_by_version(2) == {4: 1, 6: 1}


async def test_a_user_who_may_not_create_databases_uses_the_shared_ones(own_couchdb, crawler_of):
    url = own_couchdb.url
    async with open_store(StoreSettings(url=url)) as store:
        await crawler_of(store).run(SMALL, "small")
        names = [f"zonestat-{name}".rstrip("-") for name in await store.backend.names()]
    await ask("PUT", f"{url}/_users")
    member = {"name": "member", "password": "word", "roles": [], "type": "user"}
    await ask("PUT", f"{url}/_users/org.couchdb.user:member", member)
    for name in names:
        await ask("PUT", f"{url}/{name}/_security", {"members": {"names": ["member"]}})

    async with open_store(StoreSettings(url=f"http://member:word@127.0.0.1:{own_couchdb.port}")) as store:
        await store.database("dset").put({f"large-{domain}": b"{}" for domain in LARGE})
        run = await crawler_of(store).run([], "large")
        assert await store.database("").count(f"{run}-") == 3
        await retention.drop(store, await store.runs.get(run), "deleting")
        assert await store.results.count(run) == 0
        with pytest.raises(Unavailable, match="not a server admin"):
            await store.database("other").put({"a": b"{}"})


async def test_a_store_of_format_2_opens_whole(store_settings, store_env, healthcheck):
    def fixture(name):
        return json.loads(gzip.decompress((FORMAT_2 / f"{name}.json.gz").read_bytes()))

    async with open_store(store_settings, reading=True) as store:
        for name, bodies in fixture("databases").items():
            await write(store.database(name), {id: body.encode() for id, body in bodies.items()})
        assert await own_databases(store) == ["nameserver-3", "results-3"]
        for run in 2, 3:
            failures = [result.failed async for page in store.results.scan(run) for result in page]
            assert failures == [None] * fixture(f"report-{run}")["domains"]
    for run in 1, 3:
        now = json.loads(healthcheck("report", run, "--format", "json", env=store_env).stdout)
        assert counts_in(now).items() >= counts_in(fixture(f"report-{run}")).items()
