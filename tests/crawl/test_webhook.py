"""The webhook, against a receiver on loopback."""

import asyncio
import hmac
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Receiver

from healthcheck.crawl.tasks import alongside
from healthcheck.demo.dns import behaviours as b
from healthcheck.errors import BadInput
from healthcheck.services import crawling, runs
from healthcheck.services.scans import scan
from healthcheck.store import open_store

SECRET = "the-key-of-the-signature"


@pytest.fixture
async def site(tree, sqlite_settings):
    """Gives the store, the settings, the statuses to answer with first (None hangs), and what arrives."""
    statuses, arrived = [], asyncio.Queue()

    async def receive(request):
        arrived.put_nowait((request.headers["X-Healthcheck-Signature"], await request.read()))
        status = statuses.pop(0) if statuses else 204
        return web.Response(status=status or await asyncio.Future())

    application = web.Application()
    application.router.add_post("/{token}", receive)
    tree.zone("a.test")
    async with Receiver(application) as receiver, open_store(sqlite_settings) as store:
        await store.sets.add("se", {"a.test": {}})
        values = {"webhook.url": str(receiver.make_url("/path-token")), "webhook.secret": SECRET}
        values |= {"webhook.pause": 0.01, "store.url": sqlite_settings.url, "crawl.collect": ["dnscheck"]}
        yield store, lambda more={}: tree.settings(values | more), statuses, arrived


@asynccontextmanager
async def daemon(settings):
    async with crawling.open_crawler(settings) as crawler, alongside(crawler.serve(asyncio.Event(), 1)):
        yield


async def test_a_scan_sends_what_is_new_signed_and_retried(site, tree, caplog):
    store, settings, statuses, arrived = site
    await scan(store, settings({"webhook.url": None}), "se")
    tree.server("ns2.a.test").behave(b.lame)
    statuses += 500, 302
    await scan(store, settings(), "se")
    (signature, body), *repeats = (arrived.get_nowait() for _ in range(arrived.qsize()))
    assert repeats == [(signature, body)] * 2
    assert signature == "sha256=" + hmac.new(SECRET.encode(), body, "sha256").hexdigest()
    news = json.loads(body)
    assert (news["run"], news["set"], news["previous"]) == (2, "se", 1)
    assert news["health"]["impact"]["dns"]["degraded"] == 1
    assert [(each["cause"], each["domains"]) for each in news["new"]] == [("lame-server", ["a.test"])]
    assert "status 500" in caplog.text
    seen = caplog.text + repr(await store.runs.all()) + repr(await store.database("misc").get(["webhook"]))
    assert SECRET not in seen and "path-token" not in seen


async def test_a_receiver_that_hangs_holds_up_no_run(site):
    store, settings, statuses, arrived = site

    async def next_run():
        return json.loads((await arrived.get())[1])["run"]

    statuses += None, None
    assert (await scan(store, settings({"webhook.wait": 1}), "se")).state == "finished"
    assert await next_run() == 1
    async with daemon(settings()):
        assert await next_run() == 1  # which the scan had left
        await runs.fill(store, await runs.create(store, settings(), "se"))
        while await next_run() != 2:
            pass


@pytest.mark.parametrize("wrong", [{"webhook.secret": None}, {"webhook.url": "ftp://user:word@127.0.0.1"}])
async def test_wrong_settings_are_refused_before_the_run(site, wrong):
    store, settings, *_ = site
    with pytest.raises(BadInput, match=r"^setting webhook\.url(?!.*word)"):
        await scan(store, settings(wrong), "se")
    assert await store.runs.all() == []
