import asyncio
import threading

from healthcheck.dashboard import waiting
from healthcheck.report.followup import history
from tests.dashboard.support import MARKUP

SHOP = {"name": "alder", "domain": "shop0.test"}


async def entry(client):
    [found] = (await client.api("/followup", **SHOP))["entries"]["items"]
    return found


async def test_an_operator_records_and_waives_under_their_name(client):
    olga, vera = await client("olga"), await client("vera")
    assert (await entry(vera))["state"] == "open"
    assert (await olga.submit("/followup/notified", **SHOP, recipient=MARKUP, ticket="T-1")).status == 303
    assert [(await entry(vera))[field] for field in ("state", "notified_by", "ticket")] == [
        "notified",
        "olga",
        "T-1",
    ]

    refused = await olga.submit(
        "/followup/waive", **SHOP, form="waive", until="2001-01-01", reason="Typed once"
    )
    assert (refused.status, "Typed once" in refused.body) == (400, True)
    assert (await olga.submit("/followup/waive", **SHOP, until="30", reason=MARKUP)).status == 303
    assert [(await entry(vera))[field] for field in ("state", "waived_by")] == ["waived", "olga"]
    fixes = await vera.api("/runs/2/fixes")
    assert (fixes["waived"], fixes["fixes"]["items"][0]["count"]) == (1, 2)
    page = (await olga.get("/followup?name=alder")).body
    assert ("&lt;script&gt;" in page, MARKUP in page) == (True, False)
    assert "/followup/waive" not in (await vera.get("/followup?name=alder")).body

    program = await client("olga", token=True)
    assert await (await program.call("/followup/unwaive", **SHOP)).json() == {"ended": 1}
    assert (await entry(vera))["state"] == "notified"


async def test_a_registrar_sees_and_changes_only_their_own_set(client):
    root, olga, vera = [await client(name, token=True) for name in ("root", "olga", "vera")]
    waiver = {"operator": "host1.test", "until": "30", "reason": "secret"}
    assert (await root.call("/followup/waive", name="birch", **waiver)).status == 200
    assert (
        await root.call("/followup/notified", name="birch", domain="both.test", ticket="secret")
    ).status == 200
    own = await olga.get("/api/v1/followup?name=alder")
    assert (own.status, "secret" in own.body, (await own.json())["counts"]["waived"]) == (200, False, 0)
    assert (await olga.get("/api/v1/followup?name=birch")).status == 404
    for action, fields in (
        ("waive", waiver),
        ("unwaive", {"operator": "host1.test"}),
        ("notified", {"domain": "both.test"}),
    ):
        assert (await olga.call(f"/followup/{action}", name="birch", **fields)).status == 404
        assert (await vera.call(f"/followup/{action}", name="alder", **fields)).status == 403


async def test_a_missing_ledger_is_built_once_behind_a_waiting_page(client, monkeypatch):
    may_build, builds, advance = threading.Event(), [], history.advance

    def held_back(*arguments):
        builds.append(arguments)
        may_build.wait(60)
        advance(*arguments)

    monkeypatch.setattr(history, "advance", held_back)
    monkeypatch.setattr(waiting, "SMALL", 0)
    monkeypatch.setattr(waiting, "SHORT_WAIT", 0)
    vera, olga = await client("vera"), await client("olga", token=True)
    try:
        for early in await asyncio.gather(*(vera.get("/followup?name=alder") for _ in range(3))):
            assert (early.status, early.headers["Retry-After"]) == (503, "3")
            assert "One moment" in early.body
        waiving = asyncio.create_task(olga.call("/followup/waive", **SHOP, until="30", reason="Known"))
        assert (await vera.get("/runs")).status == 200
    finally:
        may_build.set()
    assert (await (await waiving).json())["covered"] == 1
    assert ((await entry(vera))["state"], len(builds)) == ("waived", 1)


async def test_a_mistyped_operator_is_not_waived(client):
    olga = await client("olga", token=True)
    refused = await olga.call("/followup/waive", name="alder", operator="host1.tset", until="30", reason="x")
    assert (refused.status, "did you mean" in (await refused.json())["error"]) == (400, True)
    assert (await olga.api("/followup", name="alder"))["waivers"] == []
