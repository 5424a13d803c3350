import gzip

import pytest

from healthcheck.demo.web import redirect, reply
from tests.engine.collect.web.support import endless, why
from tests.support.gathering import tags

CSS = {"Content-Type": "text/css"}
IMAGE = reply(bytes(100), headers={"Content-Type": "image/png"})


def test_resources_are_counted(lab):
    other = lab.site()
    other.https["/i.png"] = IMAGE
    page = f"""<base href=/static/><link rel="StyleSheet" href="a.css?x=1&amp;y=2">
        <link rel=canonical href=http://x.test/>
        <img src=old.png><img src=old.png#again><img src="data:image/png;base64,AA"><img src="">
        <a href=http://x.test/ title="<img src=no.png>"><!-- <img src=no.png> -->
        <img src=//{other.name}/i.png>"""
    site, packed = lab.site(front=reply(page)), gzip.compress(b"a" * 9000)
    site.https["/static/a.css?x=1&y=2"] = reply(packed, headers={**CSS, "Content-Encoding": "gzip"})
    site.https.update({"/static/old.png": redirect("/new.png"), "/new.png": IMAGE})
    result = lab.examine(site.name, "page")
    found = result.pageanalyze
    assert (result.webcheck, result.unmeasured, found.partial) == ([], {}, None)
    assert (found.total_requests, found.compressed_resources, found.external_resources) == (5, 1, 1)
    assert (found.total_bytes, found.decoded_bytes) == (len(page) + len(packed) + 200, len(page) + 9200)
    assert (found.mime, found.external_hosts) == (
        {"text/html": 1, "text/css": 1, "image/png": 2},
        [other.name],
    )


@pytest.mark.parametrize("upgrade", [False, True])
def test_faults(lab, upgrade):
    site = lab.site()
    page = f"<script src=http://{site.name}/a.js></script><img src=gone.png><link rel=stylesheet href=a.css>"
    site.https["/"] = reply(page, headers={"Content-Security-Policy": "upgrade-insecure-requests" * upgrade})
    site.https["/a.js"] = site.http["/a.js"] = reply("")
    site.https["/a.css"] = reply("a" * 9000, headers=CSS)
    result = lab.examine(site.name, "page")
    found = result.pageanalyze
    assert tags(result) == {
        "PAGE_BROKEN_RESOURCES",
        "PAGE_UNCOMPRESSED",
        *["PAGE_MIXED_CONTENT"] * (not upgrade),
    }
    assert (found.broken, found.uncompressed) == ([f"{found.url}gone.png"], [f"{found.url}a.css"])


def test_the_number_of_resources_is_limited(lab):
    site = lab.site(
        front=reply("".join(f"<img src={number}>" for number in range(30)) + "<img src=http://x.test>")
    )
    site.https["*"] = IMAGE
    result = lab.examine(site.name, "page", settings={"page.resources": 10})
    assert (result.pageanalyze.total_requests, tags(result)) == (11, {"PAGE_MIXED_CONTENT"})
    assert why(result, "page02") == "page-too-many-resources"


@pytest.mark.parametrize(
    ("pause", "limits", "reason"),
    [
        (0, {"page.resource_bytes": 10_000, "page.total_bytes": 50_000}, "bytes"),
        (0.1, {"page.seconds": 0.2, "web.timeout": 0.3}, "time"),
    ],
)
def test_bytes_and_time_are_limited(lab, pause, limits, reason):
    site = lab.site(front=reply("".join(f"<img src={number}>" for number in range(50))))
    site.https["*"] = endless(b"HTTP/1.1 200 OK\r\n\r\n", bytes(1000), pause)
    found = lab.examine(site.name, "page", settings=limits).pageanalyze
    assert found.total_requests < 12 and found.decoded_bytes < 100_000
    assert reason in found.partial
