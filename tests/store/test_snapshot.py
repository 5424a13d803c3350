import os
import subprocess
import sys

import pytest

from healthcheck.errors import Unavailable
from healthcheck.store.repositories import snapshot
from healthcheck.store.repositories.snapshot import Snapshot


def table(numbers, version):
    return {f"{number:04}": {"v": version} for number in numbers}


async def contents(table):
    rows = [row async for page in table.pages() for row in page]
    assert [id for id, _ in rows] == sorted(dict(rows))
    return dict(rows)


async def replace(target, documents):
    await target.replace(documents.items(), lambda _: None)


async def replace_partly(target, documents):
    def interrupt(_):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        await target.replace(documents.items(), interrupt)


@pytest.fixture
def target(store, monkeypatch):
    monkeypatch.setattr(snapshot, "BATCH", 1100)
    return Snapshot(store, "zone")


async def test_interrupted_replacements_leave_the_previous_contents(store, target):
    first = table(range(0, 2400, 2), 1)
    await replace_partly(target, table(range(1, 1200), 0))
    assert await contents(target) == await target.get(["0002"]) == {}
    await replace(target, first)
    for version, step in [(2, 3), (3, 5)]:
        await replace_partly(target, table(range(0, 2400, step), version))
        assert await store.database("zone").ids(limit=2) == ["0000", f"000{step}"]
        assert await contents(target) == first
        assert await target.get(["0000", "0002", "0003", "0005"]) == table([0, 2], 1)
    await replace(target, table([2, 7], 4))
    assert await contents(target) == table([2, 7], 4)
    assert await store.database("zone").count() == 2
    assert await store.backend.names() == ["misc", "zone"]


async def test_a_reader_never_gets_parts_of_two_versions(target):
    await replace(target, table([1], 1))
    pages = target.pages()
    await anext(pages)
    await replace(target, table([1, 2], 2))
    with pytest.raises(Unavailable, match="try again"):
        await anext(pages)


async def test_a_replacement_gives_way_to_a_later_one(target, healthcheck, store_env):
    def overtake(_):
        healthcheck("zone", "import", "-", stdin="test. SOA a. b. 1 2 3 4 5\na NS b.\n", env=store_env)

    with pytest.raises(Unavailable, match="took over"):
        await target.replace(table([1], 1).items(), overtake)
    assert await contents(target) == {"a.test": {"ns": "b"}}


KILLED_AFTER_ITS_FIRST_WRITE = """
import os, runpy
from healthcheck.store.repositories.snapshot import Snapshot

replace = Snapshot.replace
Snapshot.replace = lambda self, documents, _: replace(self, documents, lambda _: os.kill(os.getpid(), 9))
runpy.run_module("healthcheck", run_name="__main__")
"""


async def test_an_import_that_is_killed_while_it_writes(store, target, store_env):
    await replace(target, {"a.test": {}})
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_AFTER_ITS_FIRST_WRITE, "zone", "import", "-"],
        input=b"test. SOA a. b. 1 2 3 4 5\nb NS b.\n",
        env=os.environ | store_env,
    )
    assert (killed.returncode, await store.database("zone").ids()) == (-9, ["b.test"])
    assert await contents(target) == {"a.test": {}}
