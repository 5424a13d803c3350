import gzip
import json
from datetime import UTC, datetime, timedelta

import pytest

from healthcheck.demo.dns import behaviours
from healthcheck.demo.web import SECURITY_HEADERS, redirect, reply, text
from tests.engine.collect.web.support import BOTH, ONLY_HTTP, faults, why
from tests.support.gathering import args_of, tags
from tests.support.tree import needs_ipv6

STS = "Strict-Transport-Security"


def test_a_healthy_site_is_described_and_nothing_is_fetched_twice(lab):
    site = lab.site(BOTH)
    www = f"www.{site.name}"
    result = lab.examine(site.name)
    info = result.webinfo
    assert (tags(result), result.unmeasured, result.inapplicable) == ({"WEB_NO_IPV6"}, {}, ["rpki-web"])
    assert (info.host, info.https_works, info.redirects_to_https, info.hsts) == (www, True, True, True)
    assert (info.robots_txt, info.security_txt.status) == (True, "valid")
    assert (info.http.redirect_count, info.http.redirect_urls) == (1, [f"https://{www}/"])
    https = info.https
    assert (https.ip, https.response_code, https.type, https.version) == (site.address, 200, "demo", "1.0")
    assert (https.content_type, https.charset, https.ending_tld) == ("text/html", "utf-8", "test")
    assert (https.issuer, https.truncated) == ("CN=Demo Root", False)
    assert https.content_length == len(site.https["/"].partition(b"\r\n\r\n")[2])
    assert info.apex_https.response_code == 200
    urls = [request.url for request in lab.requests(site.name)]
    assert len(urls) == len(set(urls)) == 6


def test_the_command_line_shows_findings(lab, healthcheck):
    site = lab.site(https=False)
    env = {f"HEALTHCHECK_{key.replace('.', '__').upper()}": str(value) for key, value in lab.values().items()}
    done = healthcheck("check", site.name, "--test", "web", "--json", env={**lab.tree.env, **env}, status=1)
    assert "WEB_NO_HTTPS" in json.dumps(json.loads(done.stdout))


def test_a_domain_without_an_address_has_no_site_to_judge(lab):
    name, _ = lab.domain("@ TXT x")
    result = lab.examine(name, "web", "tls", "page")
    assert (result.webcheck, result.unmeasured, result.webinfo.http) == ([], {}, None)
    assert {"web01", "web07", "tls01", "page01"} < set(result.inapplicable)


def test_closed_ports(lab):
    result = lab.examine(lab.site(http=False, https=False).name)
    assert (tags(result), result.unmeasured) == ({"WEB_NO_SERVER"}, {})
    assert faults(lab.examine(lab.site(http=False).name)) == set()
    site = lab.site(https=False)
    site.http = site.https
    result = lab.examine(site.name)
    assert (faults(result), result.webinfo.https_works, result.sslscan_web) == (ONLY_HTTP, False, None)


def test_a_second_address_is_tried(lab):
    site = lab.site("@ A 127.79.0.1\n@ A {address}")
    result = lab.examine(site.name)
    assert (faults(result), result.webinfo.https.ip) == ({"WEB_IPV4_FAILS"}, site.address)


def test_a_failed_lookup_is_not_measured(lab):
    lab.tree.zone("servfail.test", "@ A 127.79.0.1")
    for server in lab.tree.servers_of("servfail.test"):
        server.behave(behaviours.when("A", behaviours.rcode("SERVFAIL")))
    result = lab.examine("servfail.test")
    assert (result.webcheck, result.webinfo.https_works) == ([], None)
    assert "lookup" in why(result, "web01") == why(result, "tls01")


@pytest.mark.parametrize(
    ("front", "tag"),
    [
        (reply(status=500, headers=SECURITY_HEADERS), "WEB_SERVER_ERROR"),
        (reply(status=404, headers=SECURITY_HEADERS), "WEB_NO_FRONT_PAGE"),
        (redirect("https://nowhere.test/", SECURITY_HEADERS), "WEB_REDIRECT_BROKEN"),
        (redirect("ftp://host.test/", SECURITY_HEADERS), "WEB_REDIRECT_BROKEN"),
        (redirect("https://[oops/", SECURITY_HEADERS), "WEB_REDIRECT_BROKEN"),
    ],
)
def test_a_broken_front_page(lab, front, tag):
    assert faults(lab.examine(lab.site(front=front).name)) == {tag}


@pytest.mark.parametrize("status", [403, 429, 503])
def test_being_turned_away_is_not_measured(lab, status):
    site = lab.site()
    site.http = site.https = {"*": reply(status=status)}
    result = lab.examine(site.name)
    assert (faults(result), result.webinfo.https.response_code) == (set(), status)
    assert all(why(result, case) for case in ("web01", "web03", "web04", "web05", "web06"))


def test_staying_on_http_and_falling_back_to_it(lab):
    site = lab.site()
    site.http = dict(site.https)
    result = lab.examine(site.name)
    assert (faults(result), result.webinfo.redirects_to_https) == ({"WEB_NO_REDIRECT_TO_HTTPS"}, False)
    site.https["/"] = redirect(f"http://{site.name}/", SECURITY_HEADERS)
    assert faults(lab.examine(site.name)) == {"WEB_REDIRECTS_TO_HTTP"}


def test_a_redirect_to_another_domain_is_followed_but_its_headers_are_not_judged(lab):
    other = lab.site()
    other.https["/a%20b?c=%C3%A5"] = reply("<title>Elsewhere</title>")
    site = lab.site(front=redirect(f"//{other.name.upper()}/x/../a b?c=\xc3\xa5#top", SECURITY_HEADERS))
    result = lab.examine(site.name)
    assert (faults(result), result.whatweb[0].title) == (set(), "Elsewhere")
    assert "web05" in result.inapplicable


@pytest.mark.parametrize(
    ("header", "tag"),
    [
        ("max-age=1max-age=1", "HSTS_INVALID"),
        ("max-age=31536000; max-age=31536000", "HSTS_INVALID"),
        ("max-age=31536000, max-age=31536000", "HSTS_INVALID"),
        ("max-age=31536000 includeSubDomains", "HSTS_INVALID"),
        ("includeSubDomains", "HSTS_INVALID"),
        ("max-age=-1", "HSTS_INVALID"),
        ("", "HSTS_INVALID"),
        (f"max-age=1max-age=1\r\n{STS}: max-age=31536000", "HSTS_INVALID"),
        (f"max-age=31536000\r\n{STS}: max-age=0", None),
        (f"max-age=0\r\n{STS}: max-age=31536000", "HSTS_SHORT"),
        ('; Max-Age = "31536000" ;; unknown="a;b"; preload;', None),
        ("max-age=" + "9" * 5000, None),
    ],
    ids=lambda value: str(value)[:40],
)
def test_hsts(lab, header, tag):
    result = lab.examine(lab.site(front=reply(headers={**SECURITY_HEADERS, STS: header})).name, "web")
    assert faults(result) == {tag} - {None}
    assert result.webinfo.hsts is (tag is None)


def test_security_headers_may_be_in_the_markup(lab):
    page = """<meta name=referrer content=origin>
        <meta http-equiv="Content-Security-Policy" content="img-src *">"""
    result = lab.examine(lab.site(front=reply(page, headers={"X-Frame-Options": "ALLOWALL"})).name)
    assert faults(result) == {"HSTS_ABSENT", "WEB_SECURITY_HEADERS_MISSING"}
    (args,) = args_of(result, "WEB_SECURITY_HEADERS_MISSING")
    assert args["header_list"] == "X-Content-Type-Options;X-Frame-Options"


LATER = f"{datetime.now(UTC) + timedelta(days=30):%Y-%m-%dt%H:%M:%S.000z}"


@pytest.mark.parametrize(
    ("file", "status"),
    [
        (text(f"\ufeffcontact: https://a.test/\r\n# Expires: never\r\nEXPIRES: {LATER}\r\n"), "valid"),
        (text("Contact: mailto:a@a.test\nExpires: 2020-01-01T00:00:00Z\n"), "invalid"),
        (text("Contact: mailto:a@a.test\nExpires: next year\n"), "invalid"),
        (text("Contact: mailto:a@a.test\n"), "invalid"),
        (text(f"Contact: a@a.test\nExpires: {LATER}\n"), "invalid"),
        (text("#" * 40_000), "unmeasured"),
        (reply("<h1>Every path has a page</h1>"), "absent"),
        (reply(status=404), "absent"),
    ],
    ids=range(8),
)
def test_security_txt(lab, file, status):
    site = lab.site()
    site.https["/.well-known/security.txt"] = file
    result = lab.examine(site.name, "web")
    assert result.webinfo.security_txt.status == status
    assert faults(result) == (
        {f"SECURITY_TXT_{status.upper()}"} if status in ("invalid", "absent") else set()
    )


def test_title_and_technologies(lab):
    page = """<meta charset=ISO-8859-1><!-- <title>Old</title> --><script>"<title>No</title>"</script>
        <TITLE> Räksmörgås &amp;\n co </TITLE><meta content='WordPress 6.4' name=Generator>
        <script src=/js/jquery.min.js></script><p>We do not use /_next/</p>"""
    headers = {
        "Server": "Apache/2.4.62 (Debian)",
        "Content-Type": "Text/HTML",
        "Content-Encoding": "gzip",
        "Set-Cookie": "PHPSESSID=1",
        "CF-Ray": "1",
    }
    result = lab.examine(lab.site(front=reply(gzip.compress(page.encode("latin-1")), 200, headers)).name)
    (found,), visit = result.whatweb, result.webinfo.https
    assert found.title == "Räksmörgås & co"
    assert found.technologies == ["Apache", "Cloudflare", "PHP", "WordPress", "jQuery"]
    assert (visit.type, visit.version, visit.charset) == ("Apache", "2.4.62", "iso-8859-1")
    assert visit.content_length == len(page)


@needs_ipv6
def test_ipv6(lab):
    site = lab.site("@ A {address}\n@ AAAA ::1")
    assert tags(lab.examine(site.name)) == {"WEB_IPV6_FAILS"}
    result = lab.examine(site.name, settings={"net.allow": ["127.0.0.0/8"]})
    assert (tags(result), result.webinfo.ipv6.status) == (set(), "unmeasured")
    lab.listen("::1")
    for name in site.name, lab.site("@ AAAA ::1").name:
        result = lab.examine(name)
        assert (tags(result), result.unmeasured, result.webinfo.ipv6.status) == (set(), {}, "works")
