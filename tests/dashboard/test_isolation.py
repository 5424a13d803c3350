"""A user of one set learns nothing of another."""

import re
import time

import pytest
from msgspec.structs import replace

from healthcheck.crawl.local.lock import WorkerLock
from healthcheck.dashboard.views import ROUTES
from healthcheck.model.optout import OptOut
from healthcheck.model.run import Item
from healthcheck.model.status import Tally, WorkerStatus
from healthcheck.store.repositories.users import Users
from tests.dashboard.support import LAME, add_alder, add_birch, add_users, dashboard

QUERIES = {
    "/runs": ["", "set=birch"],
    "/set": ["name=alder", "name=birch"],
    "/set/domains": ["name=alder", "name=birch"],
    "/followup": ["name=alder", "name=birch"],
    "/domain": ["name=both.test", "name=both.test&run=3", "name=secret.test"],
    "/search": ["q=secret.test", "q=shop", "q=host", "q=both.test"],
    "/runs/N/domains": ["", "q=secret", f"key=name-servers:{LAME}"],
    "/runs/N/fixes": ["", "operator=host9.test", "operator=host1.test"],
    "/runs/N/fix": ["id=nameserver01.IS_A_RECURSOR@host9.test"],
    "/runs/N/server": [f"name={LAME}", "name=ns1.host9.test"],
    "/runs/N/diff": ["", "since=3"],
    "/runs/N/diff/domains": ["", "since=3&kind=left"],
    "/runs/N/diff/export": ["", "since=3"],
    "/runs/N/league": ["", "by=owner"],
    "/runs/N/export": ["format=jsonl", "format=csv", "format=html"],
}
ACTIONS = {
    "/set/add": {"name": "birch", "domains": "new.test"},
    "/set/create": {"name": "birch", "domains": "new.test"},
    "/set/remove": {"name": "birch", "domains": "secret.test"},
    "/set/enqueue": {"name": "birch"},
    "/runs/4/cancel": {},
    "/optouts/add": {"target": "secret.test", "reason": "none"},
    "/optouts/remove": {"target": "hidden.test"},
}


def every_url():
    """Made from the routes, so that a new one is tried too."""
    for route in ROUTES:
        if route.method == "GET":
            path = re.sub(r"\{run.*\}", "N", route.path)
            first, *others = QUERIES.get(path.removeprefix("/api/v1"), [""])
            for run in ("2", "3", "4", "latest") if "N" in path else "N":
                yield f"{path.replace('N', run)}?{first}"
            yield from (f"{path.replace('N', '2')}?{query}" for query in others)


async def all_that_is_told(client):
    olga, program = await client("olga"), await client("olga", token=True)
    answers = {url: await olga.get(url) for url in every_url()}
    for path, fields in ACTIONS.items():
        answers[path] = await olga.submit(path, **fields)
        answers[f"API {path}"] = await program.call(path, **fields)
    token = await olga.csrf()
    return {url: (answer.status, answer.body.replace(token, "")) for url, answer in answers.items()}


async def test_no_answer_changes_when_another_set_appears(store, store_settings):
    await add_alder(store)
    await add_users(store)
    async with dashboard(store_settings) as client:
        before = await all_that_is_told(client)
        await add_birch(store)
        await store.queue.add([Item("shop-secret.test", 4)])
        await store.optouts.add(OptOut("domain", "hidden.test", "no-contact", "secret", 1))
        worker = WorkerStatus(
            "crawler:1", 0, time.time(), 200, 1, 0, True, Tally(2), {4: 1.5}, "slow", ["no IPv6"]
        )
        await WorkerLock(store, "daemon", 200, "").renew([], worker, {4: Tally(2)})
        after = await all_that_is_told(client)
        assert {url: told for url, told in after.items() if told != before[url]} == {}
        assert {status for status, _ in after.values()} == {200, 400, 403, 404}

        root = await client("root")
        for url in "/", "/status", "/api/v1/search?q=shop", "/domain?name=both.test", "/runs/latest":
            assert "birch" in (await root.get(url)).body
        assert "crawler:1" in (await root.get("/status")).body
    assert (await store.runs.get(4)).in_progress
    assert await store.sets.size("birch") == 3


@pytest.mark.parametrize("path", ["/set/add", "/set/remove", "/set/enqueue", "/runs/2/cancel"])
async def test_a_viewer_changes_nothing(client, path):
    fields = {name: "alder" if name == "name" else "both.test" for name in ACTIONS.get(path, ())}
    assert (await (await client("vera", token=True)).call(path, **fields)).status == 403


async def test_a_revoked_role_ends_at_once(client, embedded):
    vera = await client("vera")
    assert (await vera.get("/runs/2")).status == 200
    await Users(embedded).change("vera", lambda user: replace(user, roles={}))
    assert (await vera.get("/runs/2")).status == 404


async def test_trouble_with_a_service_names_no_host(embedded, sqlite_settings, own_redis):
    await add_users(embedded)
    async with dashboard(sqlite_settings, {"redis.url": own_redis.url}) as client:
        vera = await client("vera")
        assert (await vera.get("/status")).status == 200
        own_redis.kill()
        answer = await vera.get("/status")
        assert (answer.status, str(own_redis.port) in answer.body) == (503, False)
