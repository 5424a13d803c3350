"""What the pages and the API say and do."""

import asyncio
import csv
import json
import re
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import pytest
from msgspec import to_builtins
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser
from yarl import URL

from healthcheck.dashboard import preparing
from healthcheck.dashboard.background import Background
from healthcheck.dashboard.memo import Memo
from healthcheck.dashboard.views import ROUTES, export
from healthcheck.report.export import table
from healthcheck.report.reports import Reports
from healthcheck.report.tables import cache
from healthcheck.store.maintenance import retention
from tests.dashboard.support import LAME, add_alder, add_birch, add_users, dashboard
from tests.report.support import CATALOGUE, add_run, result, save


def names(page):
    return [item["domain"] for item in page["items"]]


def kind_of(url):
    """The route and the names of its parameters. A link with an odd character is a kind of its own."""
    parsed = URL(url)
    odd = [value for value in parsed.query.values() if re.search("[<>&/]", value)]
    return re.sub(r"/[0-9]+", "/N", parsed.path), frozenset(parsed.query), *odd


async def follow_every_link(visitor):
    seen, kinds, waiting = (
        set(),
        Counter(),
        {"/", "/search?q=test", "/runs/1", "/runs/2/servers", "/domain?name=markup.test"},
    )
    while waiting:
        seen.add(url := min(waiting))
        waiting.remove(url)
        kinds[kind_of(url)] += 1
        if kinds[kind_of(url)] > (2 if "?" in url else 4) and "markup" not in url:
            continue
        answer = await visitor.get(url)
        assert answer.status == 200, url
        if answer.content_type == "text/html" and "/export" not in url:
            page = LexborHTMLParser(answer.body)
            assert not page.css("[style], style, [onerror], script:not([src])"), url
            links = {node.attrs.get("href") or node.attrs["src"] for node in page.css("[href], [src]")}
            assert all(re.match("/[^/]|/$|#", link) for link in links), url
            waiting |= {link.partition("#")[0] for link in links if link[0] != "#"} - seen
    return seen


async def test_every_link_leads_to_a_page_of_ours(client, embedded):
    await add_run(embedded, [result("both.test", provider=2), result("new.test")], "alder")
    await Reports(embedded, CATALOGUE).open(await embedded.runs.get(1))
    await retention.drop(embedded, await embedded.runs.get(1), "archiving")
    await add_run(
        embedded, [result("xn--rksmrgs-5wao1o.test"), result("0/25.2.0.192.in-addr.arpa")], "../a&b <i>"
    )
    seen = await follow_every_link(await client("root"))
    pages = {re.sub(r"/[0-9]+", "/N", url.partition("?")[0]) for url in seen}
    routes = {re.sub(r"\{run.*\}", "N", route.path) for route in ROUTES if route.method == "GET"}
    assert {path for path in routes - pages if not path.startswith("/api")} == {
        "/sets",
        "/check/result",
        "/metrics",
    }


def test_the_api_is_documented():
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    documented = set(re.findall(r"^\| `(GET|POST) ([^`]+)`", manual, re.MULTILINE))
    routes = {(route.method, re.sub(r"\{run.*\}", "RUN", route.path)) for route in ROUTES}
    assert documented == {(method, path[7:]) for method, path in routes if path.startswith("/api/v1")}


async def test_the_api_gives_the_reports_figures_and_leads_to_domains(store, store_settings):
    await add_alder(store)
    await add_birch(store)
    async with dashboard(store_settings) as client:
        api = (await client()).api
        run = await api("/runs/2")
        report = await Reports(store, CATALOGUE).open(await store.runs.get(2))
        assert run["summary"] == json.loads(json.dumps(to_builtins(report.summary)))
        assert "settings" not in run["run"]
        for row in run["summary"]["figures"]["worst-level"]["rows"]:
            assert (await api("/runs/2/domains", key=row["key"]))["domains"]["total"] == row["count"]
        unmeasured = await api("/runs/2/domains", key="worst-level:~unmeasured")
        assert names(unmeasured["domains"]) == ["failed.test"]

        shops = ["shop0.test", "shop1.test", "shop2.test"]
        first = (await api("/runs/2/fixes", limit=1))["fixes"]["items"][0]
        assert (first["servers"], first["count"], first["first_seen"]) == ([LAME], 3, 2)
        pages = [(await api("/runs/2/fix", id=first["id"], limit=2, offset=n))["domains"] for n in (0, 2, 4)]
        assert [names(page) for page in pages] == [shops[:2], shops[2:], []]
        assert names((await api("/runs/2/server", name=LAME))["domains"]) == ["markup.test", *shops]

        domain = await api("/domain", name="SHOP0.test.")
        assert [step["verdict"]["level"] for step in domain["history"]["items"]] == ["WARNING", "OK"]
        assert [(cause["id"], sorted(cause["findings"])) for cause in domain["causes"]] == [
            (first["id"], [0, 1, 2])
        ]
        assert domain["findings"][0]["reproduce"] == "dig @10.1.0.2 shop0.test SOA +norecurse"
        assert [point["run"]["testrun"] for point in (await api("/set", name="alder"))["trend"]] == [1, 2]
        found = await api("/search", q="https://Shop1.test/")
        assert found["exact"] == {"domain": "shop1.test", "run": 2}
        assert [names(each["domains"]) for each in found["sets"]["items"]] == [[], ["shop1.test"]]

        page = await api("/set/domains", name="alder", limit=4)
        rest = await api("/set/domains", name="alder", after=page["next"])
        assert ([each["domain"] for each in rest["members"]], rest["next"]) == (shops[1:], None)

        anyone = await client()
        for path in "/search?q=", "/set?name=", "/domain?name=", "/runs/2/server?name=", "/runs/2/fix?id=":
            for odd in "%00", "%ff%fe", "%ED%A0%80", "AS", "~unmeasured", "_design/x", "x" * 999:
                assert (await anyone.get(path + odd)).status in (200, 400, 404), (path, odd)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/runs?limit=0", 400, "limit"),
        ("/runs?limit=1001", 400, "limit"),
        ("/runs?offset=many", 400, "offset"),
        ("/runs?ofset=1", 400, "unknown parameter 'ofset'"),
        ("/set", 400, "name"),
        ("/domain?name=a..test", 400, "empty label"),
        ("/runs/2/export?format=xml", 400, "format"),
        ("/runs/2/domains?key=nothing:x", 404, "no such figure"),
        ("/runs/0", 404, "no such run"),
    ],
)
async def test_bad_input_is_named(client, path, status, cause):
    answer = await (await client("vera", token=True)).get(f"/api/v1{path}")
    assert (answer.status, cause in (await answer.json())["error"]) == (status, True)


async def test_an_operator_changes_and_runs_a_set(client, embedded):
    olga = await client("olga", token=True)
    refused = await olga.call("/set/add", name="alder", domains=["good.test", "not a name"])
    assert (refused.status, "line 2" in refused.body, await embedded.sets.size("alder")) == (400, True, 6)
    added = await olga.call("/set/add", name="alder", domains="https://New.test/\r\n\r\nboth.test")
    assert await added.json() == {"added": 1}
    assert await embedded.sets.labels("alder", ["both.test"]) == {"both.test": {"sector": "retail"}}
    removed = await olga.call("/set/remove", name="alder", domains=["failed.test", "other.test"])
    assert await removed.json() == {"removed": 1}

    assert (await olga.call("/set/enqueue", name="alder", priority=0)).status == 403
    twice = await asyncio.gather(*(olga.call("/set/enqueue", name="alder") for _ in range(2)))
    assert sorted(answer.status for answer in twice) == [200, 409]
    while (await embedded.runs.get(5)).state == "enqueueing":
        await asyncio.sleep(0.01)
    [progress] = (await olga.api("/status"))["runs"]
    assert (progress["testrun"], progress["queued"]) == (5, 6)
    assert (await olga.call("/runs/5/cancel")).status == 200
    assert await embedded.queue.counts() == {}


async def test_an_administrator_keeps_the_optouts(client, embedded):
    root = await client("root")
    assert (await root.submit("/optouts/add", target="Quiet.test.", reason="asked", expires="")).status == 303
    assert [(each.target, each.level) for each in await embedded.optouts.active()] == [
        ("quiet.test", "no-contact")
    ]
    assert (
        await root.submit("/optouts/add", target="a.test", reason="x", expires="2001-01-01")
    ).status == 400
    assert "quiet.test" in (await root.get("/optouts")).body
    await root.submit("/optouts/remove", target="quiet.test")
    assert await embedded.optouts.all() == []


async def test_exports_are_whole_or_visibly_cut(client, embedded, monkeypatch):
    vera = await client("vera")
    await embedded.sets.add("alder", {"both.test": {"sector": "=1+1"}})
    later = await add_run(embedded, [result("both.test")], "alder")
    lines = (await vera.get("/runs/2/export")).body.splitlines()
    assert len({json.loads(line)["domain"] for line in lines}) == 6
    rows = list(
        csv.DictReader((await vera.get(f"/runs/{later.testrun}/export?format=csv")).body.splitlines())
    )
    assert (rows[0]["domain"], rows[0]["sector"]) == ("both.test", "'=1+1")

    async def archived_meanwhile(*arguments):
        async for rows in table(*arguments):
            yield rows
            await embedded.runs.change(2, lambda run: replace(run, state="archived"))

    monkeypatch.setattr(export, "table", archived_meanwhile)
    async with vera.session.get("/runs/2/export?format=csv") as response:
        with pytest.raises(aiohttp.ClientError):
            await response.read()


async def test_a_small_run_in_progress_is_always_current(client, embedded):
    root = await client("root")
    assert "2 of 3 domains" in (await root.api("/runs/4"))["caveat"]
    await save(embedded, 4, [result("shop-secret.test")])
    assert (await root.api("/runs/4"))["summary"]["domains"] == 3


async def test_a_large_run_is_summarised_while_pages_go_on(store, store_settings, monkeypatch):
    monkeypatch.setattr("healthcheck.dashboard.waiting.SMALL", 0)
    monkeypatch.setattr("healthcheck.dashboard.waiting.SHORT_WAIT", 0)
    await add_users(store)
    await add_birch(store)
    async with dashboard(store_settings) as client:
        root = await client("root")
        waiting = await root.get("/runs/2")
        assert (waiting.status, waiting.headers["Retry-After"]) == (503, "3")
        assert "Run 2 is being summarised" in waiting.body
        assert (await root.get("/runs")).status == 200
        while (await root.get("/runs/2")).status == 503 or (await root.get("/runs/1")).status == 503:
            await asyncio.sleep(0.1)
        assert names((await root.api("/runs/2/domains", key="worst-level:ERROR"))["domains"]) == [
            "both.test",
            "secret.test",
        ]
        assert (await root.api("/runs/1"))["summary"]["domains"] == 3


async def test_a_run_in_progress_reads_only_its_new_results(store, store_settings, monkeypatch):
    read, write_part = [], cache.write_part

    async def here(_work, jobs, *shared):
        async for job in jobs:
            read.append(await asyncio.to_thread(write_part, *shared, *job))
            yield read[-1]

    monkeypatch.setattr(cache, "PART", 3)
    monkeypatch.setattr(cache, "in_order", here)
    domains = [f"{letter}.test" for letter in "bdfhjlnacmz"]
    await store.sets.add("zone", {domain: {"initial": domain[0]} for domain in domains})
    run = await add_run(store, [*map(result, domains[:7])], state="running", finished_at=None, total=20)
    async with dashboard(store_settings) as client:
        anyone = await client()
        for _ in range(2):
            assert names((await anyone.api("/runs/1/domains"))["domains"]) == domains[:7]
        assert sum(read) == 7
        await save(store, run.testrun, [*map(result, domains[7:])])
        assert names((await anyone.api("/runs/1/domains"))["domains"]) == sorted(domains)
        assert 7 + 4 < sum(read) <= 7 + 4 + cache.PART  # the last part is made anew
        rows = csv.DictReader((await anyone.get("/runs/1/export?format=csv")).body.splitlines())
        assert [(row["domain"], row["initial"]) for row in rows] == [(n, n[0]) for n in sorted(domains)]


async def test_the_slow_pages_of_a_large_run_are_ready_before_anyone_asks(
    embedded, sqlite_settings, monkeypatch
):
    prepared, prepare = asyncio.Queue(), preparing._prepare

    async def announced(visit, run):
        await prepare(visit, run)
        prepared.put_nowait(run.testrun)

    monkeypatch.setattr(preparing, "_prepare", announced)
    for name in "SMALL", "SHORT_WAIT", "LONG_WAIT":
        monkeypatch.setattr(f"healthcheck.dashboard.waiting.{name}", 0)
    await add_users(embedded)
    async with dashboard(sqlite_settings) as client:
        assert [await prepared.get() for _ in range(2)] == [2, 3]
        olga = await client("olga", token=True)
        await olga.call("/followup/waive", name="alder", domain="shop0.test", until="30", reason="Known")
        assert await prepared.get() == 2
        for path in "", "/operators", "/league", "/diff":
            await olga.api(f"/runs/2{path}")
        assert (await olga.api("/followup", name="alder"))["counts"]["waived"] == 1


async def test_what_was_made_of_an_older_snapshot_is_let_go():
    async def work():
        return "a league table"

    memo, run = Memo(Background(), 8, "counted"), SimpleNamespace(testrun=1, total=1)
    old, new = (SimpleNamespace(run=run, built=built) for built in (1, 2))
    for report in old, new:
        await memo.get(report, "league", work)
    assert memo.peek(old, "league")  # it is still shown while the newer is prepared
    await memo.get(new, "league", work)
    assert (memo.peek(old, "league"), memo.peek(new, "league")) == (None, "a league table")
