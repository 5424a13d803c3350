"""We read the responses that a browser reads, and refuse those that it refuses."""

import asyncio
import gzip
import shutil
import sys
import tracemalloc
import zlib

import brotli
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from healthcheck.demo.web import reply
from healthcheck.engine.collect import timeouts
from healthcheck.engine.collect.http import codings
from healthcheck.engine.collect.http.reader import Reader
from healthcheck.engine.collect.http.response import HttpFailed, Response, listed
from healthcheck.errors import NotMeasured
from tests.engine.collect.web.support import endless, faults, once, why

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PAGE = b"<title>Read</title>"
STATUS = b"HTTP/1.1 200 OK\r\n"
HEAD = STATUS + b"Content-Type: text/html\r\n"
CHUNKED = b"Transfer-Encoding: chunked\r\n"


def with_headers(lines):
    return HEAD + lines + b"\r\n\r\n" + PAGE


def coded(coding, body):
    return HEAD + b"Content-Encoding: " + coding + b"\r\n\r\n" + body


READ = {
    "equal lengths": with_headers(b"Content-Length: 19\r\nContent-Length: 19") + b"<title>",
    "equal lengths in a list": with_headers(b"Content-Length: 19, 19"),
    "length that is no number": with_headers(b"Content-Length: many"),
    "negative length": with_headers(b"Content-Length: -1"),
    "space before a colon": STATUS + b"Content-Type : text/html\r\n\r\n" + PAGE,
    "line without a colon": with_headers(b"Status 200"),
    "no name": with_headers(b": a"),
    "space in a name": with_headers(b"X Y: a"),
    "folded": STATUS + b"Content-Type:\r\n text/html\r\n\r\n" + PAGE,
    "indented first line": STATUS + b" X: a\r\nContent-Type: text/html\r\n\r\n" + PAGE,
    "bare line feeds": b"HTTP/1.1 200 OK\nContent-Type: text/html\n\n" + PAGE,
    "bare carriage return": STATUS + b"X: a\rContent-Type: text/html\r\n\r\n" + PAGE,
    "two types": STATUS + b"Content-Type: text/plain\r\nContent-Type: text/html\r\n\r\n" + PAGE,
    "many headers": with_headers(b"X: a\r\n" * 2000 + b"Y: " + b"b" * 100_000),
    "no reason": b"HTTP/1.1 200\r\nContent-Type: text/html\r\n\r\n" + PAGE,
    "no status": b"HTTP/1.1\r\nContent-Length: 19\r\nContent-Type: text/html\r\n\r\n" + PAGE,
    "odd version": b"http/2  200 OK\r\nContent-Type: text/html\r\n\r\n" + PAGE,
    "empty line first": b"\r\n" + with_headers(b"X: a"),
    "interim responses": b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: x\r\n\r\n"
    + with_headers(b"X: a"),
    "chunks and a length": HEAD + CHUNKED + b"Content-Length: 3\r\n\r\n13\r\n" + PAGE + b"\r\n0\r\n\r\n",
    "chunked twice": HEAD + CHUNKED * 2 + b"\r\n13\r\n" + PAGE + b"\r\n0\r\n\r\n",
    "untidy chunks": HEAD + CHUNKED + b"\r\n013 ;a=b\n" + PAGE + b"\n0  \r\nTrailer: a\r\n\r\n",
    "chunked in HTTP/1.0": b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n" + CHUNKED + b"\r\n" + PAGE,
    "gzip": coded(b"GZIP", gzip.compress(PAGE)),
    "zlib": coded(b"deflate", zlib.compress(PAGE)),
    "raw deflate": coded(b"deflate", zlib.compress(PAGE, wbits=-15)),
    "brotli": coded(b"br", brotli.compress(PAGE)),
    "zstd": coded(b"zstd", zstd.compress(PAGE[:9]) + zstd.compress(PAGE[9:])),
    "two codings": coded(b"gzip, br", brotli.compress(gzip.compress(PAGE))),
    "unknown coding": coded(b"utf-8", PAGE),
}
REFUSED = {
    "lengths that differ": with_headers(b"Content-Length: 19\r\nContent-Length: 18"),
    "locations that differ": with_headers(b"Location: /a\r\nLocation: /b"),
    "NUL": with_headers(b"X: a\0b"),
    "no HTTP": b"SSH-2.0-x\r\n\r\n",
}


async def read(data, piece=65_536, limit=1000):
    pieces = (data[start : start + piece] for start in range(0, len(data), piece))

    async def receive():
        return next(pieces, b"")

    reader, response, body = Reader(receive), Response(URL("https://a.test/")), bytearray()
    await reader.read_head(response)
    ended = await reader.read_body(response, body, limit)
    decoded = codings.decode(bytes(body), listed(response.headers, "Content-Encoding"), limit)
    return response.status, response.content_type, decoded, ended


@pytest.mark.parametrize("kind", READ)
async def test_what_browsers_read_is_read_however_it_is_split(kind):
    for piece in 1, 7, 65_536:
        assert await read(READ[kind], piece) == (200, "text/html", PAGE, True)


@pytest.mark.parametrize("kind", REFUSED)
def test_what_browsers_refuse_is_the_sites_fault(lab, kind):
    result = lab.examine(lab.site(front=once(REFUSED[kind])).name, "web")
    assert (result.webinfo.https.failure_kind, result.impact.web) == ("protocol", "down")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_chromium_agrees(lab):
    from playwright.sync_api import Error, sync_playwright

    site, responses = lab.site(), READ | REFUSED
    lab.web.sites[site.address] = site
    site.http = {f"/{number}": once(data) for number, data in enumerate(responses.values())}
    shown = set()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        page.goto(f"http://{site.address}:{lab.web.http_port}/0")
        for number, kind in enumerate(responses):
            try:
                if (
                    page.evaluate("path => fetch(path).then(response => response.text())", f"/{number}")
                    == PAGE.decode()
                ):
                    shown.add(kind)
            except Error:
                continue
    assert shown == set(READ)


PIECES = [
    STATUS,
    CHUNKED,
    b"HTTP/1.1 103 x\n\n",
    b"Content-Length: ",
    b"Content-Encoding: ",
    b"br",
    b"zstd",
    b"1",
    b"0",
]
PIECES += [b"\r\n", b"\n", b"\r", b" ", b":", b",", b"\xff", b"\xd9\xa1", b"http"]


@settings(derandomize=True, max_examples=300, database=None, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_any_response_is_read_alike_in_one_piece_and_in_many(pieces):
    async def outcome(piece):
        try:
            return await read(STATUS + b"".join(pieces), piece)
        except HttpFailed as failure:
            return str(failure)

    assert asyncio.run(outcome(1)) == asyncio.run(outcome(1000))


@pytest.mark.parametrize(("coding", "compress"), [("br", brotli.compress), ("zstd", zstd.compress)])
def test_a_page_in_brotli_or_zstd_is_asked_for_and_read(lab, coding, compress):
    site = lab.site(front=reply(compress(PAGE + b" " * 9000), headers={"Content-Encoding": coding}))
    result = lab.examine(site.name, "web", "page")
    assert (result.whatweb[0].title, result.pageanalyze.compressed_resources) == ("Read", 1)
    assert coding in lab.requests(site.name)[0].headers["accept-encoding"]


@pytest.mark.parametrize(
    ("coding", "compress"), [("br", lambda data: brotli.compress(data, quality=1)), ("zstd", zstd.compress)]
)
def test_a_bomb_is_not_inflated(coding, compress):
    bomb = compress(bytes(50_000_000))
    tracemalloc.start()
    body = codings.decode(bomb, [coding], 100_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(body) >= 100_000 and peak < 5_000_000


def test_endless_interim_responses_end_by_their_size(lab):
    site = lab.site(front=endless(b"", b"HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" * 2000))
    result = lab.examine(site.name, settings={"web.timeout": 600})
    assert (faults(result), why(result, "web01")) == (set(), "http-headers-too-long")


def test_endless_chunk_extensions_end_by_their_size(lab):
    site = lab.site(front=endless(HEAD + CHUNKED + b"\r\n", b"1;" + b"x" * 9000 + b"\r\na\r\n"))
    visit = lab.examine(site.name, settings={"web.timeout": 600}).webinfo.https
    assert visit.truncated and visit.content_length < 100


async def test_a_wait_that_a_busy_process_stretches_ends_by_the_clock_and_blames_nobody(monkeypatch):
    monkeypatch.setattr(timeouts, "TICK", 600)
    monkeypatch.setattr(timeouts, "LONGEST_STRETCH", 0.01)
    wait = timeouts.Timeouts()
    with pytest.raises(NotMeasured, match="too-busy"):
        async with wait(0.01):
            await asyncio.Event().wait()
    wait.close()
