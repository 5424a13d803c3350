import asyncio
import json
import traceback

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from msgspec.structs import replace

from healthcheck.config.store import Store as StoreSettings
from healthcheck.errors import BadInput, HealthcheckError, Unavailable
from healthcheck.model.reason import in_words
from healthcheck.model.result import Result
from healthcheck.model.run import Item, RunFailure
from healthcheck.store import open_store
from tests.support.services import CouchDB, require_installed

# The shapes that the Perl Healthcheck wrote.
PERL = {
    "-misc": [{"_id": "testruncounter", "counter": 1}],
    "-testrun": [{"_id": "1", "testrun": 1, "queued_at": 1339678214, "domainset": "old"}],
    "-dset": [
        {"_id": "_design/util", "views": {}},
        {"_id": "old-a.se", "set": "old", "domain": "a.se"},
        {"_id": "old-banks-b.se", "set": "old-banks", "domain": "b.se"},
    ],
    "-nameserver": [{"_id": "1-192.0.2.1", "testrun": "1", "ipversion": "4", "address": "192.0.2.1"}],
    "": [
        {
            "_id": "1-a.se",
            "domain": "a.se",
            "testrun": 1,
            "start": 1339678515.25,
            "finish": 1339679205.5,
            "source": None,
            "dkim": {"adsp": None, "spf_real": None, "spf_transitionary": "v=spf1 -all"},
            "dnscheck": [
                {"level": "INFO", "timestamp": 1.5, "args": ["se", 4], "tag": "DNS:NAMESERVER_FOUND"},
                {"level": "ERROR", "timestamp": 2.5, "args": ["a.se"], "tag": "SOA:MNAME_ERROR"},
            ],
            "geoip": [
                {
                    "type": "nameserver",
                    "name": "ns.a.se",
                    "address": "192.0.2.1",
                    "ipversion": "4",
                    "asn": ["64496"],
                    "latitude": "59.3333",
                    "city": None,
                }
            ],
        }
    ],
}


async def ask(method, url, body=None):
    async with aiohttp.request(method, url, json=body) as response:
        return response.status, await response.json()


async def load(settings, databases):
    for suffix, documents in databases.items():
        await ask("PUT", f"{settings.url}/{settings.prefix}{suffix}")
        await ask("POST", f"{settings.url}/{settings.prefix}{suffix}/_bulk_docs", {"docs": documents})


async def test_a_perl_installation_opens_as_it_is(couch_settings, crawler_of):
    await load(couch_settings, PERL)
    async with open_store(couch_settings) as store:
        assert await store.sets.sizes() == {"old": 1, "old-banks": 1}
        assert await store.database("dset").count() == 2
        [run] = await store.runs.all()
        assert (run.testrun, run.domainset, run.state) == (1, "old", "finished")
        assert await store.nameservers.count_by_version(1) == {4: 1, 6: 0}

        result = await store.results.get(1, "a.se")
        assert [(finding.level, finding.tag) for finding in result.findings()] == [
            ("ERROR", "SOA:MNAME_ERROR")
        ]
        assert (result.dns.nameservers[0].asn, result.geoip[0].latitude) == ((64496,), 59.3333)
        [[body]] = [page async for page in store.results.raw(1)]
        assert {"_id": "1-a.se", **json.loads(body)} == PERL[""][0]

        assert await crawler_of(store).enqueue(["a.se"], "old") == 2


async def test_reading_a_perl_installation_changes_nothing(couch_settings):
    await load(couch_settings, {**PERL, "-queue": [{"domain": "b.se", "testrun": "1"}]})

    async def contents():
        base = f"{couch_settings.url}/{couch_settings.prefix}"
        return [await ask("GET", f"{base}{suffix}/_all_docs") for suffix in [*PERL, "-queue"]]

    before = await contents()
    async with open_store(couch_settings, reading=True) as store:
        assert (await store.results.get(1, "a.se")).domain == "a.se"
    assert await contents() == before


async def test_what_perl_had_queued_is_taken_over(couch_settings):
    await load(couch_settings, {**PERL, "-queue": [{"domain": "b.se", "testrun": "1", "priority": "3"}]})
    async with open_store(couch_settings) as store:
        assert await store.queue.window(9) == [Item("b.se", 1, 3)]
        assert (await store.database("queue").count(), (await store.runs.get(1)).state) == (1, "running")


async def test_a_newer_format_is_refused_and_left_untouched(couch_settings):
    await load(couch_settings, {"-misc": [{"_id": "format", "version": 3}], "-dset": PERL["-dset"]})
    members = f"{couch_settings.url}/{couch_settings.prefix}-dset/_all_docs"
    before = await ask("GET", members)
    with pytest.raises(BadInput, match="newer healthcheck"):
        async with open_store(couch_settings):
            pass
    assert await ask("GET", members) == before


async def test_each_row_of_a_bulk_write_is_checked(couch_settings):
    rule = "function(doc) { if (doc.partial) throw({forbidden: 'house rule'}) }"
    await load(couch_settings, {"": [{"_id": "_design/rule", "validate_doc_update": rule}]})
    async with open_store(couch_settings) as store:
        await store.results.save([Result("a.se", 1, 1, 2), Result("b.se", 1, 1, 2, partial="time")])
        failures = [result.failed async for page in store.results.scan(1) for result in page]
        assert failures == [None, RunFailure.UNSTORABLE(error="house rule")]
        refused = await store.database("scratch").put({"a": b"{}", "bad": b'{"_x":1}', "c": b"{}"})
        assert (list(refused), await store.database("scratch").ids()) == (["bad"], ["a", "c"])


@pytest.mark.parametrize(
    ("url", "status", "message"),
    [
        ("http://admin:hush@127.0.0.1:{port}", 3, "check the user and password"),
        ("http://127.0.0.1:{port}", 3, "check the user and password"),
        ("{url}/zonestat-none", 2, "not a CouchDB server"),
        ("http://admin:hush/x@127.0.0.1:{port}", 2, "%2F"),
        ("http://127.0.0.1:1/hush@127.0.0.1:{port}", 2, "%2F"),
        ("http://admin:hush@127.0.0.1:port", 2, "not of the form"),
        ("http://admin:hush@[127.0.0.1", 2, "not of the form"),
    ],
)
async def test_a_wrong_url_is_explained_without_its_password(couchdb, url, status, message):
    settings = StoreSettings(url=url.format(port=couchdb.port, url=couchdb.url))
    with pytest.raises(HealthcheckError, match=message) as refused:
        async with open_store(settings):
            pass
    assert (refused.value.exit_status, refused.value.__cause__) == (status, None)
    shown = "".join(traceback.format_exception(refused.value))
    assert "hush" not in shown and couchdb.password not in shown


async def test_a_lax_server_a_large_result_and_an_outage(tmp_path, crawler_of):
    require_installed()
    with CouchDB(tmp_path, "[couchdb]\ndefault_security = everyone\nmax_document_size = 50000") as server:
        async with open_store(StoreSettings(url=server.url)) as store:
            await crawler_of(store).run(["a.se"])
            _, names = await ask("GET", f"{server.url}/_all_dbs")
            names = [name for name in names if name[0] != "_"]
            suffixes = ["", "-dset", "-misc", "-nameserver", "-queue", "-testrun"]
            assert names == [f"zonestat{suffix}" for suffix in suffixes]
            for name in names:
                assert (await ask("GET", f"http://127.0.0.1:{server.port}/{name}/_all_docs"))[0] == 401

            results = [Result(f"{name}.se", 2, 1, 2) for name in "abcde"]
            await store.results.save([*results, Result("large.se", 2, 1, 2, partial="x" * 60_000)])
            assert await store.results.count(2) == 6
            assert "too large" in in_words((await store.results.get(2, "large.se")).failed)

            server.kill()
            with pytest.raises(Unavailable, match="cannot reach CouchDB") as outage:
                await store.results.count(1)
            assert outage.value.__context__ is None
            server.start()
            assert await store.results.count(1) == 1


async def test_a_redirect_is_not_followed(couch_settings):
    asked = []

    async def redirect(request):
        asked.append(request.path)
        raise web.HTTPFound("/elsewhere")

    async with RawTestServer(redirect) as server:
        with pytest.raises(Unavailable, match="answered 302"):
            async with open_store(replace(couch_settings, url=f"http://admin:hush@127.0.0.1:{server.port}")):
                pass
    assert asked == ["/"]


async def test_a_silent_server_is_unavailable(couch_settings):
    accepted = []
    async with await asyncio.start_server(lambda _, writer: accepted.append(writer), "127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        with pytest.raises(Unavailable, match="in time"):
            async with open_store(replace(couch_settings, url=url, timeout=0.1)):
                pass
        for writer in accepted:
            writer.close()
