"""Servers that would hang, flood or mislead a crawler."""

import asyncio
import gzip
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from healthcheck.demo.web import SECURITY_HEADERS, redirect, reply
from healthcheck.engine.collect.http.response import resolve
from tests.engine.collect.web.support import IMPATIENT, endless, faults, once, why

HEAD = b"HTTP/1.1 200 OK\r\nServer: odd/2\r\nContent-Type: text/html\r\n"
LIMIT = 524_288


@pytest.mark.parametrize(
    "front",
    [
        endless(HEAD + b"\r\n<title>T</title>", b"x" * 65536),
        endless(HEAD + b"\r\n<title>T</title>", b"x", pause=0.02),
        endless(
            HEAD + b"Transfer-Encoding: chunked\r\n\r\n10\r\n<title>T</title>\r\n", b"1\r\nx\r\n", pause=0.02
        ),
        endless(HEAD + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(b"<title>T</title>"), bytes(65536)),
        once(HEAD + b"Content-Length: 99\r\n\r\n<title>T</title>"),
    ],
    ids=["flood", "drip", "chunks", "after gzip", "cut short"],
)
def test_a_body_without_an_end_keeps_status_and_headers(lab, front):
    result = lab.examine(lab.site(front=front).name, settings=IMPATIENT)
    visit = result.webinfo.https
    assert (visit.response_code, visit.type, visit.truncated, visit.failure) == (200, "odd", True, None)
    assert visit.content_length <= LIMIT
    assert (result.whatweb[0].title, result.webinfo.security_txt.status) == ("T", "valid")


def test_a_gzip_bomb_is_not_inflated(lab):
    site = lab.site(front=reply(gzip.compress(bytes(50_000_000)), headers={"Content-Encoding": "gzip"}))
    lab.examine(lab.site().name)  # so that imports are not counted
    tracemalloc.start()
    visit = lab.examine(site.name).webinfo.https
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (visit.response_code, visit.type, visit.content_length, visit.truncated) == (
        200,
        "demo",
        LIMIT,
        True,
    )
    assert peak < 15_000_000


@pytest.mark.parametrize(
    "rest",
    [
        b"X-Powered-By: \xff\xfe\r\nStrict-Transport-Security: \xe5\r\nContent-Length: 0\r\n\r\n",
        b"Content-Security-Policy: " + b"a" * 20_000 + b"\r\n\r\n",
        b"X-Many: 1\r\n" * 200 + b"\r\n",
        b"X-Folded: a\r\n b\r\nX-Bare: newline\n\r\n",
        b"X-Control: a\x01b\r\n\r\n",
        b"Content-Type: text/plain\r\nServer: other\r\n\r\n",
        b"Content-Encoding: gzip\r\n\r\nnot gzip",
        b"Content-Encoding: br\r\n\r\nnot asked for",
        b"\r\n<meta charset=iso-2022-kr><title>a</title>",
        b"\r\n<meta charset=zlib><title>&#" + b"9" * 9000 + b";&#xD800;</title>",
        b"\r\n" + b"<a b='" * 80_000,
        b"\r\n" + b"<div><!--" * 50_000,
        b"\r\n" + b"<img src=&#" + b"9" * 9000 + b">" + b"<b>" * 100_000,
    ],
    ids=range(13),
)
def test_odd_headers_and_markup_keep_status_and_headers(lab, rest):
    visit = lab.examine(lab.site(front=once(HEAD + rest)).name, "web", "page").webinfo.https
    assert (visit.response_code, visit.type, visit.failure, visit.unmeasured) == (200, "odd", None, None)


def test_headers_that_are_not_utf8_are_stored_as_text(lab):
    site = lab.site(front=redirect("/caf\xe9"))
    site.https["/caf%E9"] = reply(headers={"Server": "caf\xe9/1", "Content-Type": "text/\xff; charset=\xff"})
    visit = lab.examine(site.name).webinfo.https
    assert (visit.response_code, visit.raw_type, visit.content_type) == (200, "caf\ufffd/1", "text/\ufffd")


def test_a_redirect_loop_keeps_status_and_headers(lab):
    site = lab.site(front=redirect("/a", SECURITY_HEADERS))
    site.https["/a"] = redirect(f"http://{site.name}:80/")
    result = lab.examine(site.name)
    visit = result.webinfo.https
    assert (visit.response_code, visit.type, visit.failure) == (301, "demo", "http-redirect-loop")
    assert (faults(result), result.webinfo.hsts) == ({"WEB_REDIRECT_BROKEN"}, True)


def test_a_loop_that_a_cookie_would_end_is_not_measured(lab):
    result = lab.examine(lab.site(front=redirect("/", {**SECURITY_HEADERS, "Set-Cookie": "seen=1"})).name)
    assert faults(result) == set()
    assert "cookies" in why(result, "web01")


def test_redirects_are_counted(lab):
    site = lab.site(front=redirect("/1", SECURITY_HEADERS))
    site.https.update({f"/{number}": redirect(f"/{number + 1}") for number in range(1, 99)})
    result = lab.examine(site.name)
    assert (faults(result), why(result, "web01")) == (set(), "http-too-many-redirects")
    assert len(lab.requests(site.name)) == 1 + 11


@pytest.mark.parametrize(
    "front",
    [
        lambda writer: asyncio.sleep(2),
        endless(HEAD, b"X: y\r\n", pause=0.05),
        endless(HEAD, b"X: y\r\n" * 999),
    ],
    ids=["silence", "slow headers", "endless headers"],
)
def test_no_response_within_our_limits_is_not_measured_and_the_handshake_is_kept(lab, front):
    result = lab.examine(lab.site(front=front).name, settings=IMPATIENT)
    assert (faults(result), result.webinfo.https_works) == (set(), None)
    assert why(result, "web02")
    assert result.sslscan_web.certificate.trusted


@pytest.mark.parametrize(
    ("data", "failure"), [(b"SSH-2.0-x\r\n\r\n", "http-not-spoken"), (b"", "http-hung-up")]
)
def test_what_is_not_http_is_their_fault(lab, data, failure):
    assert lab.examine(lab.site(front=once(data)).name).webinfo.https.failure == failure


def test_hanging_up_between_requests_is_no_fault(lab):
    site = lab.site()
    site.https = {path: once(page) for path, page in site.https.items()}
    result = lab.examine(site.name)
    assert (faults(result), result.unmeasured) == (set(), {})


BASE = URL("https://a.test/b/c?d")


@pytest.mark.parametrize(
    ("reference", "url"),
    [
        ("e", "https://a.test/b/e"),
        ("?e=%2F", "https://a.test/b/c?e=%2F"),
        ("../../e", "https://a.test/e"),
        ("https:///b.test", "https://b.test/"),
        ("//B.test", "https://b.test/"),
        ("https://b.test//e", "https://b.test//e"),
        ("HTTP://user:secret@b.test:80/e#f", "http://b.test/e"),
        ("https://räksmörgås.test:8443", "https://xn--rksmrgs-5wao1o.test:8443/"),
        ("http://[::1]/", "http://[::1]/"),
        ("http://[::1% é]/", None),
        ("javascript:alert(1)", None),
        ("file:///etc/passwd", None),
        ("http://b.test:99999/", None),
    ],
)
def test_references(reference, url):
    resolved = resolve(BASE, reference)
    assert (resolved and str(resolved)) == url


PIECES = [
    "http:",
    "//",
    "/",
    "[",
    "]",
    ":",
    "@",
    "%",
    ".",
    "a",
    "1",
    "xn--",
    "é",
    "\udcff",
    "\\",
    " ",
    "\n",
    "?",
    "\0",
]


@settings(derandomize=True, max_examples=400, database=None, deadline=None)
@given(st.sampled_from(["", "http://"]), st.lists(st.sampled_from(PIECES), max_size=8))
def test_any_reference_gives_a_plain_url_or_none(start, pieces):
    if url := resolve(BASE, start + "".join(pieces)):
        assert str(url).isascii() and str(url).isprintable() and " " not in str(url)
        assert url.origin().raw_host and not url.user
