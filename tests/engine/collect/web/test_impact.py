import pytest

from healthcheck.engine.checks.impact.web import web_impact
from healthcheck.model.dns import Dns
from healthcheck.model.result import Result
from healthcheck.model.web import Visit, WebInfo

PAGE = {"response_code": 200}
CLOSED = {"failure": "refuses the connection", "failure_kind": "refused"}
UNSAFE = {"response_code": 200, "unsafe_url": "https://a.test/"}
DEAD_END = {"response_code": 301, **CLOSED}
TO_WWW = {"response_code": 200, "redirect_urls": ["https://www.a.test/"]}
UNMEASURED = {"unmeasured": "too slow"}


def site(http, https, apex=None):
    info = WebInfo(
        Visit("http://www.a.test/", **http), Visit("https://www.a.test/", **https), host="www.a.test"
    )
    if apex:
        info.apex_http, info.apex_https = Visit("http://a.test/", **apex), Visit("https://a.test/", **apex)
    return info


def failing(*topics):
    return Dns("served", answers=dict.fromkeys(topics, "down"))


CASES = {
    "sound": (site(PAGE, PAGE, TO_WWW), None, "working"),
    "only HTTP": (site(PAGE, CLOSED), None, "working"),
    "only HTTPS": (site(CLOSED, PAGE), None, "working"),
    "no server": (site(CLOSED, CLOSED), None, "down"),
    "no server at the apex": (site(PAGE, PAGE, CLOSED), None, "degraded"),
    "bad certificate": (site(UNSAFE, UNSAFE), None, "down"),
    "bad certificate, and a page over HTTP": (site(PAGE, UNSAFE), None, "degraded"),
    "bad certificate before a firewall": (site(UNSAFE, {**UNSAFE, "turned_away": True}), None, "down"),
    "redirect to a closed port": (site(DEAD_END, CLOSED), None, "down"),
    "server error": (site(CLOSED, {"response_code": 502}), None, "down"),
    "no front page": (site(CLOSED, {"response_code": 404}), None, "degraded"),
    "turned away": (site(CLOSED, {"response_code": 503, "turned_away": True}), None, None),
    "half measured": (site(PAGE, UNMEASURED), None, None),
    "a failure that may not be the whole": (site(DEAD_END, UNMEASURED), None, None),
    "no address": (WebInfo(), None, "none"),
    "not visited": (None, failing(), None),
    "not visited, and unserved": (None, Dns("unserved"), "down"),
    "not visited, and bogus": (None, failing("A", "www"), "down"),
    "bogus": (site(PAGE, PAGE, PAGE), failing("A", "www"), "down"),
    "bogus www": (site(PAGE, PAGE, PAGE), failing("www"), "degraded"),
    "bogus www, to which the apex redirects": (site(PAGE, PAGE, TO_WWW), failing("www"), "down"),
    "bogus mail records": (site(PAGE, PAGE, PAGE), failing("MX"), "working"),
}


@pytest.mark.parametrize("kind", CASES)
def test_what_a_browser_meets(kind):
    webinfo, dns, expected = CASES[kind]
    assert web_impact(Result("a.test", 1, 0, 0, dns=dns, webinfo=webinfo)) == expected
