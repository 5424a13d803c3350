"""A store that alters or loses what it holds is an error, and never reads as empty."""

import json
import re
import zlib
from base64 import b64decode
from pathlib import Path

import aiohttp
import pytest
from msgspec.structs import replace

from healthcheck.config.store import Store as StoreSettings
from healthcheck.errors import Unavailable
from healthcheck.store import open_store
from healthcheck.store.backends.documents import GarblesText
from healthcheck.store.repositories.summaries import Summaries
from tests.support.services import CouchDB, require_installed

UNREADABLE = {"_id": "1-b.se", "list": ["ab"] * 20, "text": "and then some text that does not repeat"}


async def put(url, body=None):
    async with aiohttp.request("PUT", url, json=body, raise_for_status=True):
        pass


@pytest.fixture
def garbling(tmp_path):
    """conda-forge's build as it comes."""
    require_installed()
    with CouchDB(tmp_path, compression="snappy") as server:
        yield server


async def test_a_garbling_couchdb_is_refused_until_it_is_mended_and_restarted(garbling):
    settings = StoreSettings(url=garbling.url)

    async def assert_refused():
        with pytest.raises(GarblesText, match=r"file_compression = none.* restart") as refused:
            async with open_store(settings):
                pass
        assert refused.value.exit_status == 3 and garbling.password not in str(refused.value)
        async with open_store(settings, reading=True) as store:
            with pytest.raises(GarblesText):
                await store.sets.add("set", {"a.se": {}})
            assert await store.backend.names() == ["misc"]
            assert await store.database("misc").ids() == []

    await assert_refused()
    await put(f"{garbling.url}/_node/_local/_config/couchdb/file_compression", "none")
    await assert_refused()
    garbling.restart()
    async with open_store(settings) as store:
        await store.sets.add("set", {"a.se": {"note": "abcdefghijkl" * 20}})
        assert await store.sets.labels("set", ["a.se"]) == {"a.se": {"note": "abcdefghijkl" * 20}}


async def test_a_document_that_couchdb_cannot_read_is_not_taken_as_deleted(garbling):
    await put(f"{garbling.url}/zonestat")
    for document in {"_id": "1-a.se"}, UNREADABLE, {"_id": "1-c.se"}:
        await put(f"{garbling.url}/zonestat/{document['_id']}", document)
    settings = StoreSettings(url=garbling.url)
    async with open_store(settings, reading=True) as store:
        assert await store.database("").page("1-", after="1-b.se") == [("1-c.se", b"{}")]
        with pytest.raises(Unavailable, match=r"cannot read 1-b\.se in zonestat"):
            await store.database("").page("1-")
    # CouchDB sends stray bytes after such an error, which would fail the next request by themselves.
    async with open_store(settings, reading=True) as store:
        with pytest.raises(Unavailable):
            await store.database("").get(["1-a.se", "1-b.se"])


async def test_a_damaged_sqlite_file_is_not_taken_as_empty(sqlite_settings):
    async with open_store(sqlite_settings) as store:
        await store.database("").put({"1-a.se": b"{}"})
    file = Path(sqlite_settings.url)
    file.write_bytes(file.read_bytes()[:4096].ljust(file.stat().st_size, b"\xff"))
    async with open_store(sqlite_settings, reading=True) as store:
        with pytest.raises(Unavailable, match="malformed"):
            await store.database("").page()


async def test_a_result_that_does_not_name_its_domain_is_an_error(store):
    await store.database("").put({"1-a.se": b'{"domXin":"a.se","testrun":1}'})
    with pytest.raises(Unavailable, match="cannot be read"):
        await store.results.get(1, "a.se")


async def test_summaries_are_stored_as_plain_zlib(store):
    await Summaries(store).put({"1-part": b"figures"})
    [(_, body)] = await store.database("summary").page()
    assert zlib.decompress(b64decode(json.loads(body)["compressed"])) == b"figures"


async def test_reading_leaves_an_abandoned_deletion_to_the_next_writer(store, store_settings, crawler):
    number = await crawler.run(["a.se"])
    await store.runs.change(number, lambda run: replace(run, state="deleting", claim=None))
    async with open_store(store_settings, reading=True):
        assert await store.results.count(number) == 1
    async with open_store(store_settings):
        assert (await store.results.count(number), await store.runs.get(number)) == (0, None)


def test_commands_on_a_garbling_couchdb_exit_3_with_the_remedy(garbling, healthcheck):
    env = {"HEALTHCHECK_STORE__URL": garbling.url}
    assert "restart CouchDB" in healthcheck("set", "add", "set", "a.se", env=env, status=3).stderr
    shown = healthcheck("doctor", "--timeout", "0.1", env=env, status=3).stdout
    assert re.search(r"^problem +Store .* garbles text", shown, re.MULTILINE) and "file_compression" in shown
