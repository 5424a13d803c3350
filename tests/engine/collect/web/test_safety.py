"""Where we connect, what we send, how many at a time, and whose fault silence is."""

import asyncio
import resource
import time

import pytest

from healthcheck.demo.web import SECURITY_HEADERS, redirect, reply
from healthcheck.engine.collect.egress import Egresses
from healthcheck.errors import BadInput
from healthcheck.model.optout import OptOut
from healthcheck.model.reason import HostReason
from tests.engine.collect.web.support import IMPATIENT, ONLY_HTTP, black_hole, faults, why

NARROW = {"net.allow": ["127.53.0.0/16", "127.80.0.0/16"]}
INSIDER = "127.81.0.1"


@pytest.fixture(scope="module")
def insider(lab):
    """The connections made to a server outside the allowed networks."""
    seen = []
    for port in lab.web.http_port, lab.web.https_port:
        lab.serve(INSIDER, port, lambda reader, writer: (seen.append(writer), writer.close()))
    lab.tree.zone("insider.test", f"@ A {INSIDER}")
    return seen


@pytest.mark.parametrize(
    "host",
    [
        INSIDER,
        "insider.test",
        f"allowed.test@{INSIDER}",
        f"[::ffff:{INSIDER}]",
        "2136014849",
        "127.81.1",
        "0x7f.81.0.1",
    ],
)
def test_neither_a_redirect_nor_a_link_leads_outside_the_policy(lab, insider, host):
    site = lab.site(front=reply(f"<img src=https://{host}/>", headers=SECURITY_HEADERS))
    site.http = {"*": redirect(f"http://{host}/")}
    site.https["/robots.txt"] = redirect(f"https://{host}/")
    result = lab.examine(site.name, "web", "page", settings=NARROW)
    assert (insider, faults(result), result.webinfo.robots_txt) == ([], set(), None)
    assert why(result, "web01") and why(result, "page02")


def test_an_address_outside_the_policy_is_not_measured(lab, insider):
    result = lab.examine("insider.test", "web", "tls", "page", settings=NARROW)
    assert (insider, result.webcheck, result.skipped) == ([], [], [HostReason.NOT_ALLOWED])
    assert {why(result, case) for case in ("web01", "tls01", "page01")} == {HostReason.NOT_ALLOWED}


def test_a_redirect_reaches_no_other_service(lab):
    site, seen = lab.site(), []
    port = lab.serve(site.address, 0, lambda *streams: seen.append(streams)).sockets[0].getsockname()[1]
    site.http = {"*": redirect(f"http://{site.name}:{port}/_all_dbs")}
    assert "port" in why(lab.examine(site.name), "web01")
    assert seen == []


@pytest.mark.parametrize("kind", ["domain", "network"])
def test_an_opt_out_holds_for_redirects(lab, kind):
    shy = lab.site()
    site = lab.site(front=redirect(f"https://{shy.name}./", SECURITY_HEADERS))
    optout = OptOut(kind, shy.name if kind == "domain" else f"{shy.address}/32", "dns-only", "asked", 0)
    result = lab.examine(site.name, optouts=[optout])
    assert (lab.requests(shy.name), faults(result), result.excluded) == ([], set(), "dns-only")


def test_requests_say_who_we_are_and_carry_nothing_else(lab, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{INSIDER}:9")
    monkeypatch.setenv("https_proxy", f"http://{INSIDER}:9")
    site = lab.site()
    site.https["/"] = redirect(f"https://me:secret@{site.name}/next", {"Set-Cookie": "id=1"})
    site.https["/next"] = reply()
    result = lab.examine(site.name, settings={"net.contact": "https://nic.test/crawl"})
    assert result.webinfo.http.response_code == 200
    for request in lab.requests(site.name):
        assert set(request.headers) == {"host", "user-agent", "accept", "accept-encoding"}
        assert request.headers["user-agent"].startswith("healthcheck/")
        assert "+https://nic.test/crawl" in request.headers["user-agent"]


@pytest.mark.parametrize(
    ("key", "value"),
    [("net.contact", "a\r\nX: y"), ("tls.ca_file", "/no/such.pem"), ("tls.ca_file", __file__)],
)
def test_wrong_settings_are_named(lab, key, value):
    with pytest.raises(BadInput, match=key):
        lab.examine("host.test", settings={key: value})


class Crowd:
    """A slow page that counts how many fetch it at once."""

    now = most = 0

    async def __call__(self, writer):
        self.now += 1
        self.most = max(self.most, self.now)
        await asyncio.sleep(0.1)
        self.now -= 1
        writer.write(reply(headers=SECURITY_HEADERS))


async def crawl(lab, names, settings):
    async with lab.gatherer(settings) as gatherer:
        return await asyncio.gather(*(gatherer.gather(name, 1, ["web", "tls"]) for name in names))


async def test_waiting_for_a_crowded_address_is_no_timeout(lab):
    crowd, address = Crowd(), lab.site().address
    names = [lab.site(f"@ A {address}", front=crowd).name for _ in range(16)]
    results = await crawl(
        lab, names, {"web.connections_per_address": 2, "web.timeout": 0.5, "web.seconds": 0.6}
    )
    assert crowd.most == 2
    assert [(faults(result), result.unmeasured) for result in results] == [(set(), {})] * len(names)


async def test_open_sockets_stay_within_the_limit_on_files(lab, monkeypatch):
    crowd = Crowd()
    names = [lab.site(front=crowd).name for _ in range(40)]
    monkeypatch.setattr(resource, "getrlimit", lambda _: (570, 570))
    results = await crawl(lab, names, {})
    assert 1 < crowd.most <= 20
    assert [(faults(result), result.unmeasured) for result in results] == [(set(), {})] * len(names)


async def test_requests_are_paced(lab):
    site, began = lab.site(), time.monotonic()
    await crawl(lab, [site.name], {"net.rates": {f"{site.address}/32": 4}})
    assert time.monotonic() - began > 0.5  # six connections and requests


async def test_a_sound_site_rules_out_a_portal_on_both_ports(lab, monkeypatch):
    ports = set()
    monkeypatch.setattr(Egresses, "vouch", lambda _, egress, attempt: ports.add(egress.port))
    await crawl(lab, [lab.site().name], {})
    assert ports == {lab.web.http_port, lab.web.https_port}


async def test_silence_is_their_fault_only_if_the_port_is_open_from_here(lab):
    silent = lab.site(https=False)
    silent.http = silent.https
    with black_hole(silent.address, lab.web.https_port):
        (alone,) = await crawl(lab, [silent.name], IMPATIENT)
        in_company, _ = await crawl(lab, [silent.name, lab.site().name], IMPATIENT)
    assert (faults(alone), alone.webinfo.https_works) == (set(), None)
    assert why(alone, "web02") == "port-unproven"
    assert (faults(in_company), in_company.webinfo.https.failure) == (ONLY_HTTP, "connection-unanswered")
    assert all(why(in_company, case) for case in ("web03", "web04", "tls01"))


async def test_a_silent_address_does_not_cost_each_of_its_domains_a_timeout(lab):
    address = lab.site(https=False).address
    names = [lab.site().name, *(lab.site(f"@ A {address}").name for _ in range(20))]
    began = time.monotonic()
    with black_hole(address, lab.web.https_port):
        _, *results = await crawl(lab, names, {**IMPATIENT, "web.connections_per_address": 1})
    assert {result.webinfo.https.failure for result in results} == {"connection-unanswered"}
    assert time.monotonic() - began < 20 * IMPATIENT["web.timeout"]


async def test_a_server_that_shuts_us_out_is_not_measured(lab):
    site = lab.site(https=False)
    site.http = site.https
    server = lab.serve(
        site.address, lab.web.https_port, lambda reader, writer: (server.close(), writer.close())
    )
    async with lab.gatherer() as gatherer:
        await gatherer.gather(site.name, 1, ["web"])
        result = await gatherer.gather(site.name, 1, ["web"])
    assert why(result, "web02") == "connections-limited"


async def test_a_starved_loop_sets_off_no_timeout(lab):
    async def stall_the_crawler(writer):
        loop.call_soon_threadsafe(time.sleep, 1)
        await asyncio.sleep(1.05)
        writer.write(reply(headers=SECURITY_HEADERS))

    loop = asyncio.get_running_loop()
    (result,) = await crawl(lab, [lab.site(front=stall_the_crawler).name], {"web.timeout": 0.5})
    assert (faults(result), result.unmeasured) == (set(), {})
