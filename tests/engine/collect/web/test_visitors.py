"""All that a visitor passes through: each redirect, both hosts, each address, and whatever turns us away."""

import asyncio
import ssl
from itertools import count

import pytest

from healthcheck.demo.web import SECURITY_HEADERS, Site, WebServer, healthy_pages, redirect, reply
from healthcheck.model.optout import OptOut
from tests.engine.collect.web.support import BOTH, IMPATIENT, causes, faults, once, why
from tests.support.gathering import args_of, tags
from tests.support.tree import needs_ipv6

numbers = count(1)


def test_a_bad_certificate_in_the_middle_of_the_redirects(lab):
    site, middle = lab.site(), lab.site()
    site.https["/home"] = site.https["/"]
    site.https["/"] = redirect(f"https://{middle.name}/", SECURITY_HEADERS)
    middle.https["/"] = redirect(f"https://{site.name}/home")
    assert lab.examine(site.name).impact.web == "working"
    middle.tls = lab.ca.issue(middle.name, days=(-90, -1)).context()
    result = lab.examine(site.name)
    assert (faults(result), result.impact.web) == ({"CERT_EXPIRED", "WEB_REDIRECT_UNSAFE"}, "down")
    assert [args["host"] for args in args_of(result, "CERT_EXPIRED")] == [middle.name]
    assert causes(result) == [("expired-certificate", middle.address)]


def test_plain_http_in_the_middle_of_the_redirects(lab):
    site = lab.site()
    site.https["/home"] = site.https["/"]
    site.https["/"] = redirect(f"http://{site.name}/home", SECURITY_HEADERS)
    site.http["/home"] = redirect(f"https://{site.name}/home")
    assert faults(lab.examine(site.name)) == {"WEB_REDIRECTS_TO_HTTP"}


def test_the_apex_is_judged_as_www_is(lab):
    site = lab.site(f"www A {{address}}\n@ A {(address := lab.site(https=False).address)}")
    lab.web.sites[site.name] = Site(site.http, {"*": redirect(f"https://www.{site.name}/")})
    lab.listen(address, http=False, https=lab.ca.issue(site.name).context(oldest="TLSv1"))
    result = lab.examine(site.name)
    assert faults(result) == {"HSTS_ABSENT", "TLS_OBSOLETE_VERSIONS"}
    assert {args["host"] for tag in faults(result) for args in args_of(result, tag)} == {site.name}


@pytest.fixture(params=["A", pytest.param("AAAA", marks=needs_ipv6)])
def twins(request, lab):
    """A site, the same at a second address on a server of its own, and how that address's tags begin."""
    address = "::1" if request.param == "AAAA" else f"127.82.0.{next(numbers)}"
    site = lab.site(f"@ A {{address}}\nwww A {{address}}\n@ {request.param} {address}")
    server = WebServer(lab.ca, lab.web.http_port, lab.web.https_port)
    lab.tree.background.run(server.listen([address]))
    yield (
        site,
        server.add(f"www.{site.name}", site.name),
        "WEB_IPV6" if request.param == "AAAA" else "WEB_IPV4",
    )
    lab.tree.background.run(server.__aexit__())


CHANGES = {
    "none": (lambda twin, ca: None, set()),
    "default page": (
        lambda twin, ca: twin.https.update({"/": reply("<title>It works</title>")}),
        {"{}_DIFFERS"},
    ),
    "redirect": (lambda twin, ca: twin.https.update({"/": redirect("https://host.test/")}), {"{}_DIFFERS"}),
    "no page": (lambda twin, ca: twin.https.clear(), {"{}_FAILS"}),
    "no page over HTTP": (lambda twin, ca: twin.http.clear(), {"{}_FAILS"}),
    "no TLS": (lambda twin, ca: setattr(twin, "tls", None), {"{}_FAILS"}),
    "certificate": (
        lambda twin, ca: setattr(twin, "tls", ca.issue("panel.test").context()),
        {"{}_FAILS", "CERT_NAME_MISMATCH"},
    ),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_another_address_must_serve_the_same_site(lab, twins, kind):
    (site, twin, prefix), (change, expected) = twins, CHANGES[kind]
    change(twin, lab.ca)
    result = lab.examine(site.name)
    assert (faults(result), result.unmeasured) == ({tag.format(prefix) for tag in expected}, {})
    assert result.impact.web == ("degraded" if expected else "working")
    assert len(causes(result)) == bool(expected)


def test_a_bad_certificate_at_the_usual_address_is_not_blamed_on_the_other(lab, twins):
    site, _, _ = twins
    site.tls = lab.ca.issue(site.name, f"www.{site.name}", days=(-90, -1)).context()
    result = lab.examine(site.name)
    assert causes(result) == [("expired-certificate", site.address)]


def test_an_address_that_falls_silent_does_not_pass(lab, twins):
    site, twin, prefix = twins
    twin.https["/"] = lambda writer: asyncio.sleep(60)
    result = lab.examine(site.name, settings=IMPATIENT)
    assert why(result, "web07" if prefix == "WEB_IPV6" else "web08")
    assert (faults(result), result.impact.web) == (set(), None)


def test_a_host_that_falls_silent_does_not_pass_on_the_others_certificate(lab):
    address = lab.site(https=False).address
    lab.serve(address, lab.web.https_port, lambda reader, writer: reader.read())
    result = lab.examine(lab.site(f"www A {address}\n@ A {{address}}").name, settings=IMPATIENT)
    assert all(why(result, f"tls0{number}") for number in range(1, 7))


@pytest.mark.parametrize("version", ["TLSv1_2", "TLSv1_3"])
@pytest.mark.parametrize(
    ("mode", "alert"),
    [
        (ssl.CERT_REQUIRED, True),
        (ssl.CERT_REQUIRED, False),
        (ssl.CERT_OPTIONAL, False),
        (ssl.CERT_NONE, False),
    ],
)
def test_hanging_up_is_no_fault_after_asking_for_a_client_certificate(lab, version, alert, mode):
    site = lab.site(https=False)
    context = lab.ca.issue(site.name).context(newest=version)
    context.verify_mode = mode

    async def demand(reader, writer):
        """Unless a certificate is required, it hangs up after a whole handshake."""
        incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        tls = context.wrap_bio(incoming, outgoing, server_side=True)
        while data := await reader.read(65536):
            incoming.write(data)
            try:
                tls.do_handshake()
            except ssl.SSLWantReadError:
                writer.write(outgoing.read())
                continue
            except ssl.SSLError:
                writer.write(outgoing.read() * alert)
            writer.write(outgoing.read())
            break
        writer.close()

    lab.serve(site.address, lab.web.https_port, demand)
    result = lab.examine(site.name)
    if mode is ssl.CERT_NONE:
        assert result.webinfo.https.failure == "http-hung-up"
        return
    assert (faults(result), result.webinfo.https_works, result.impact.web) == (set(), True, None)
    assert (why(result, "web01"), why(result, "tls01")) == ("tls-client-certificate", None)
    assert result.sslscan_web.version == version.replace("_", ".")


@pytest.mark.parametrize(
    "page",
    [
        reply(status=202, headers={"x-amzn-waf-action": "challenge"}),
        reply(status=405, headers={"x-amzn-waf-action": "captcha"}),
        reply("<html><head><title>Request Rejected</title>"),
        reply("<title>400 No required SSL certificate was sent</title>", 400),
        reply(status=406),
    ],
    ids=range(5),
)
def test_a_firewalls_page_is_not_judged_as_the_sites(lab, page):
    site = lab.site()
    site.https = {"*": page}
    result = lab.examine(site.name, "web", "page")
    assert (faults(result), result.impact.web, result.webinfo.https.turned_away) == (set(), None, True)
    assert all(why(result, case) for case in ("web01", "web04", "web05", "web06", "page01"))


def test_security_txt_must_come_over_https(lab):
    site, path = lab.site(), "/.well-known/security.txt"
    site.http[path] = healthy_pages(site.name)[path]
    site.https[path] = redirect(f"http://{site.name}{path}")
    result = lab.examine(site.name)
    assert (faults(result), result.webinfo.security_txt.status) == ({"SECURITY_TXT_WITHOUT_HTTPS"}, "invalid")


def test_a_hang_up_does_not_make_security_txt_absent(lab):
    site = lab.site()
    site.https["/.well-known/security.txt"] = once(b"")
    assert lab.examine(site.name).webinfo.security_txt.status == "unmeasured"


@pytest.mark.parametrize("kind", ["domain", "network"])
def test_a_dns_only_opt_out_keeps_every_connection_from_the_web_server(lab, kind):
    site, seen = lab.site(BOTH, http=False, https=False), []
    for port in lab.web.http_port, lab.web.https_port:
        lab.serve(site.address, port, lambda reader, writer: (seen.append(writer), writer.close()))
    optout = OptOut(kind, site.name if kind == "domain" else f"{site.address}/32", "dns-only", "asked", 0)
    result = lab.examine(site.name, "dnscheck", "web", "tls", "page", optouts=[optout])
    assert (seen, result.dns.status, result.impact.web) == ([], "served", None)
    assert result.excluded and not tags(result, "web", "tls", "page")
    lab.examine(site.name)
    assert seen
