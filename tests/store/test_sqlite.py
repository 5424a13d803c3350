import subprocess
import sys
from contextlib import closing
from pathlib import Path

import apsw
import pytest
from msgspec.structs import replace

from healthcheck.errors import BadInput, Unavailable
from healthcheck.store import open_store
from healthcheck.store.maintenance import lifecycle

WORKER = """
import asyncio, sys
from healthcheck.config.store import Store
from healthcheck.model.result import Result
from healthcheck.store.maintenance import lifecycle
from healthcheck.store import open_store

async def main():
    async with open_store(Store(url=sys.argv[1])) as store:
        print(await store.runs.next_number(), flush=True)
        await lifecycle.fill(store, 1)
        while items := await store.queue.window(10):
            await store.complete(items, [Result(item.domain, 1, 1, 2) for item in items])
            print("stored", flush=True)

asyncio.run(main())
"""


def execute(path, script):
    with closing(apsw.Connection(path)) as connection:
        connection.execute(script)


async def assert_refused_and_untouched(settings, message):
    path = Path(settings.url)
    before = path.read_bytes()
    with pytest.raises(BadInput, match=message):
        async with open_store(settings):
            pass
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("content", [b"\n", b"a.se\n", b"a.se\n" * 1000])
async def test_a_file_of_another_kind_is_refused(sqlite_settings, content):
    Path(sqlite_settings.url).write_bytes(content)
    await assert_refused_and_untouched(sqlite_settings, "not a healthcheck store")


async def test_another_programs_database_is_refused(sqlite_settings):
    execute(sqlite_settings.url, "CREATE TABLE bookmarks (url)")
    await assert_refused_and_untouched(sqlite_settings, "not a healthcheck store")


async def test_a_newer_format_is_refused(sqlite_settings):
    async with open_store(sqlite_settings):
        pass
    execute(sqlite_settings.url, "PRAGMA user_version = 2")
    await assert_refused_and_untouched(sqlite_settings, "newer healthcheck")


@pytest.mark.parametrize("url", ["", ".", "htp://admin:hush@db:5984", "admin:hush@db:5984", "db:5984"])
async def test_what_is_no_path_makes_no_file(sqlite_settings, tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadInput) as refused:
        async with open_store(replace(sqlite_settings, url=url)):
            pass
    assert "hush" not in str(refused.value)
    assert list(tmp_path.iterdir()) == []


async def test_a_locked_file_can_be_read_and_writes_are_unavailable(sqlite_settings):
    async with open_store(replace(sqlite_settings, timeout=0.05)) as store:
        await store.sets.add("set", {"a.se": {}})
        with closing(apsw.Connection(sqlite_settings.url)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert await store.sets.sizes() == {"set": 1}
            with pytest.raises(Unavailable, match="locked"):
                await store.sets.add("set", {"b.se": {}})
    assert Path(sqlite_settings.url).stat().st_mode & 0o007 == 0


async def test_processes_share_the_file_and_killing_them_loses_nothing(sqlite_settings, crawler_of):
    domains = {f"d{n}.se" for n in range(5000)}
    async with open_store(sqlite_settings) as store:
        crawler = crawler_of(store)
        await crawler.enqueue(domains)
        command = [sys.executable, "-c", WORKER, sqlite_settings.url]
        workers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
        numbers = set()
        for worker in workers:
            with worker:
                numbers.add(int(worker.stdout.readline()))
                worker.stdout.readline()
                worker.kill()
        assert numbers == {2, 3, 4}
        done = {result.domain async for page in store.results.scan(1) for result in page}
        assert done and done | set(await crawler.queued()) == domains
        await crawler.gather()
        await lifecycle.settle(store)
        assert (await store.runs.get(1)).total == len(domains)
