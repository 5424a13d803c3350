import json
import time

import pytest
from msgspec.structs import replace

from healthcheck.model.optout import OptOut
from healthcheck.store import open_store
from tests.support.stores import environment_of


@pytest.fixture
def store_settings(sqlite_settings):
    """The commands are the same on both stores, and each costs a process."""
    return sqlite_settings


@pytest.fixture
def command(healthcheck, store_env):
    return lambda *arguments, **options: healthcheck(*arguments, env=store_env, **options)


async def test_runs_are_listed_shown_cancelled_and_retried(command, crawler):
    await crawler.run(["a.se"], "first")
    await crawler.enqueue(["a.se", "b.se"], "second")
    rows = [line.split() for line in command("run", "list").stdout.splitlines()[1:]]
    assert [row[:3] + row[-2:] for row in rows] == [
        ["1", "first", "finished", "1", "1"],
        ["2", "second", "running", "2", "0"],
    ]
    assert "1 IPv4 and 1 IPv6" in command("run", "show", 1).stdout
    assert "nothing to cancel" in command("run", "cancel", 1, status=2).stderr
    assert "nothing to retry" in command("run", "retry", 1).stderr

    command("run", "cancel", "latest")
    assert await crawler.queued() == []
    command("run", "retry", 2)
    shown = json.loads(command("run", "show", 2, "--json").stdout)
    assert (shown["state"], shown["queued"]) == ("running", 2)


async def test_delete_asks_first_and_refuses_a_run_in_progress(command, crawler, store):
    await crawler.enqueue(["a.se"])
    for job in ("delete", "archive"):
        assert "in progress" in command("run", job, 1, "--yes", status=2).stderr
    await crawler.gather()
    for answer in ("", "n\n"):
        assert "--yes" in command("run", "delete", 1, stdin=answer, status=2).stderr
    assert await store.results.count(1) == 1
    command("run", "delete", 1, stdin="y\n")
    assert (await store.runs.all(), await store.results.count(1)) == ([], 0)


async def test_an_archived_run_can_still_be_reported(command, crawler, store):
    await crawler.run(["a.se", "b.se"], failing=["b.se"])
    command("run", "archive", 1, "--yes")
    assert ((await store.runs.get(1)).state, await store.results.count(1)) == ("archived", 0)
    assert json.loads(command("report", 1, "--format", "json").stdout)["domains"] == 2


async def test_optouts_are_added_listed_and_removed(command, store):
    command("optout", "add", "Example.SE.", "--reason", "ticket 7", "--level", "dns-only", "--expires", "2d")
    command("optout", "add", "192.0.2.0/24", "--reason", "asked")
    network, domain = await store.optouts.active()
    assert (network.kind, network.level, network.expires) == ("network", "no-contact", None)
    assert (domain.target, domain.level, domain.reason) == ("example.se", "dns-only", "ticket 7")
    assert domain.expires == pytest.approx(time.time() + 2 * 86_400, abs=180)
    past = command("optout", "add", "a.se", "--reason", "x", "--expires", "2001-01-01", status=2)
    assert "not in the future" in past.stderr

    command("optout", "remove", "EXAMPLE.se")
    assert "no opt-out" in command("optout", "remove", "example.se", status=2).stderr
    await store.optouts.add(OptOut("domain", "old.se", "dns-only", "once", 1, expires=2))
    _, first, second = command("optout", "list").stdout.splitlines()
    assert first.startswith("192.0.2.0/24") and "never" in first and "(expired)" in second


async def test_an_embedded_store_is_copied_into_couchdb(healthcheck, crawler, store, couch_settings, couchdb):
    async with open_store(couch_settings) as target, open_store(_at(couch_settings, store.path)) as source:
        filling = type(crawler)(source)
        arguments = "store", "copy", couchdb.url
        env = environment_of(_at(couch_settings, store.path))
        await filling.enqueue(["a.se", "_b.se"], "my-set")
        assert "in progress" in healthcheck(*arguments, env=env, status=2).stderr
        await filling.gather()
        await source.database("zone").put({"_b.se": b"{}"})
        await source.database("misc").put({"zone-import": b'{"version":1}'})

        assert couchdb.password not in healthcheck(*arguments, env=env).stderr
        for name in await source.backend.names():
            copied = [row for row in await target.database(name).page() if row[0] != "format"]
            assert _parsed(copied) == _parsed(await source.database(name).page())
        assert await target.runs.next_number() == 2
        assert "already holds" in healthcheck(*arguments, env=env, status=2).stderr


def _at(settings, path):
    return replace(settings, url=str(path))


def _parsed(rows):
    return {id: json.loads(body) for id, body in rows}
