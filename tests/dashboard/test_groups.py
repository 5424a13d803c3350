"""`diff`, `by` and `label` in the API."""

import asyncio

import pytest

from healthcheck.dashboard import waiting
from healthcheck.dashboard.views import diff
from healthcheck.report.diff import compare
from healthcheck.store import open_store
from tests.dashboard.support import LAME, add_alder, add_birch


@pytest.fixture
async def embedded(sqlite_settings):
    async with open_store(sqlite_settings) as store:
        names = "shop1", "shop2", "both", "markup", "failed"
        labels = {f"{name}.test": {"sector": "retail"} for name in names}
        await store.sets.add("alder", labels | {"shop0.test": {"sector": "public"}})
        await add_alder(store)
        await add_birch(store)
        yield store


async def test_a_diff_says_what_is_new_and_for_whom(client):
    vera = await client("vera", token=True)
    whole = await vera.api("/runs/latest/diff", by="sector")
    assert (whole["earlier"]["run"]["testrun"], whole["diff"]["after"]) == (1, 2)
    assert [(LAME in each["title"], each["count"]) for each in whole["diff"]["changes"]["new"]] == [(True, 3)]
    assert {each["group"]: each["domains"]["new"] for each in whole["groups"]} == {"retail": 2, "public": 1}
    back = await vera.api("/runs/1/diff", since=2, label="sector=public")
    assert [each["domains"] for each in back["diff"]["changes"]["fixed"]] == [["shop0.test"]]
    for path in "/runs/2/diff?since=3", "/runs/3/diff?since=2", "/runs/1/diff":
        assert (await vera.get(f"/api/v1{path}")).status == 404


async def test_figures_and_fixes_go_by_labels(client):
    vera = await client("vera", token=True)
    league = (await vera.api("/runs/2", by="sector"))["league"]
    assert {each["group"]: each["domains"] for each in league["standings"]} == {"retail": 5, "public": 1}
    assert (await vera.api("/runs/2", label="sector=public"))["summary"] == league["groups"]["public"]
    assert (await vera.api("/runs/2", label="Sector=Public"))["summary"] == league["groups"]["public"]
    assert (await vera.api("/runs/2", label=["sector=public", "sector=retail"]))["summary"]["domains"] == 6
    fixes = (await vera.api("/runs/2/fixes", label="sector=public"))["fixes"]["items"]
    assert [fix["count"] for fix in fixes] == [1]
    for query in "label=sector", "label=owner=secret", "by=owner":
        assert (await vera.get(f"/api/v1/runs/2?{query}")).status == 400
    assert (
        "Only domains with sector=public"
        in (await (await client("vera")).get("/runs/2?label=sector=public")).body
    )


async def test_a_slow_comparison_holds_up_no_page_and_is_made_once(client, monkeypatch):
    vera, go_on, made = await client("vera"), asyncio.Event(), []
    for run in 1, 2:
        await vera.api(f"/runs/{run}")

    async def slowly(*arguments, **options):
        made.append(await go_on.wait())
        return await compare(*arguments, **options)

    monkeypatch.setattr(diff, "compare", slowly)
    with monkeypatch.context() as hurried:
        hurried.setattr(waiting, "SMALL", 0)
        hurried.setattr(waiting, "SHORT_WAIT", 0)
        assert "being compared" in (await vera.get("/set?name=alder")).body
        early = await vera.get("/api/v1/runs/2/diff")
        assert (early.status, early.headers["Retry-After"]) == (503, "3")
    go_on.set()
    assert (await vera.api("/runs/2/diff"))["diff"]["domains"]["new"] == 3
    assert (await vera.api("/set", name="alder"))["change"]["domains"]["new"] == 3
    assert made == [True]
