import asyncio
import json
import secrets
import socket
import struct

import pytest

from healthcheck.crawl import doctor
from healthcheck.crawl.redis.connection import connect
from healthcheck.crawl.redis.visits import RedisVisits
from healthcheck.demo.pki import self_signed
from healthcheck.demo.smtp import SmtpServer
from healthcheck.model.optout import OptOut
from healthcheck.model.reason import code_of

HOST = "mail.a.test"


@pytest.fixture
def zone(lab):
    return lab.tree.zone("a.test", "@ MX 10 mail", sign=True)


def scripted(converse):
    mailer = SmtpServer(HOST)
    mailer.converse = converse
    return mailer


def customers(lab, count, records):
    names = [f"c{n}.test" for n in range(count)]
    for n, name in enumerate(names):
        lab.tree.zone(name, records(n), ns=["ns1.a.test", "ns2.a.test"])
    return names


@pytest.fixture
def silent_port(lab):
    """Makes an address drop connections, as a firewall does: its listener's backlog is full."""
    sockets = []

    def silence(address):
        sockets.append(socket.create_server((address, lab.port), backlog=0))
        sockets.append(socket.create_connection((address, lab.port)))

    yield silence
    for one in sockets:
        one.close()


async def test_a_healthy_server_passes_and_is_sent_no_mail(lab, zone):
    mailer = lab.mailer(HOST)
    result = await lab.gather("a.test", "smtp", values={"smtp.ehlo_name": "probe.example"})
    (server,) = result.mailservers
    assert (server.name, server.ip, server.banner) == (HOST, mailer.address, f"{HOST} ESMTP")
    assert (server.starttls, server.tls_version, server.dane) == (True, "TLSv1.3", "absent")
    assert server.certificate.valid_at(result.start)
    assert (result.mailcheck, result.unmeasured, result.inapplicable) == ([], {}, ["dane"])
    while len(mailer.commands) < 3:
        await asyncio.sleep(0.01)
    assert mailer.commands == ["EHLO probe.example", "STARTTLS", "QUIT"]


def test_the_command_line(lab, zone, healthcheck):
    lab.mailer(HOST)
    env = {"HEALTHCHECK_" + key.replace(".", "__").upper(): str(value) for key, value in lab.values.items()}
    done = healthcheck("check", "a.test", "--collect", "mail,smtp,geoip", "--json", env=lab.tree.env | env)
    result = json.loads(done.stdout)
    assert result["dkim"]["spf"] == {"status": "absent"} and result["mailservers"][0]["starttls"]
    assert {place["type"] for place in result["geoip"]} == {"nameserver", "mailserver"}


@pytest.mark.parametrize(
    ("replies", "tag"),
    [
        ({"EHLO": "250-STARTTLS\r\n250 X-STARTTLS"}, "STARTTLS_ABSENT"),
        ({"EHLO": "502 What?"}, "STARTTLS_ABSENT"),
        ({"STARTTLS": "502 Not after all"}, "STARTTLS_BROKEN"),
        ({"": "220-one\r\n220-two\n220", "EHLO": "250-x\r\n250 starttls "}, None),
    ],
)
async def test_starttls(lab, zone, replies, tag):
    lab.mailer(HOST).replies = replies
    result = await lab.gather("a.test", "smtp")
    assert (lab.tags(result), result.mailservers[0].starttls) == ({tag} - {None}, tag is None)


async def test_a_handshake_that_fails(lab, zone):
    async def converse(reader, writer):
        for reply in b"220 x\r\n", b"250-x\r\n250 STARTTLS\r\n", b"220 go\r\n", b"this is not TLS\r\n":
            writer.write(reply)
            await reader.read(4096)

    lab.mailer(HOST, scripted(converse))
    assert lab.tags(await lab.gather("a.test", "smtp")) == {"STARTTLS_BROKEN"}


async def test_an_obsolete_version(lab, zone):
    lab.mailer(HOST).tls = lab.ca.issue(HOST).context("TLSv1", "TLSv1")
    assert lab.tags(await lab.gather("a.test", "smtp")) == {"STARTTLS_OBSOLETE_VERSION"}


@pytest.mark.parametrize("enforced", [False, True])
async def test_certificates(lab, zone, enforced):
    mailer = lab.mailer(HOST)
    if enforced:
        lab.sts("a.test", f"version: STSv1\nmode: enforce\nmx: {HOST}\nmax_age: 604800")
    faults = {
        "certificate-self-signed": self_signed(HOST),
        "certificate-other-name": lab.ca.issue("other.test"),
        "certificate-expired": lab.ca.issue(HOST, days=(-9, -1)),
    }
    for fault, identity in faults.items():
        mailer.tls = identity.context()
        (finding,) = (await lab.gather("a.test", "smtp")).mailcheck
        assert (finding.args["fault"], finding.level) == (fault, "ERROR" if enforced else "NOTICE")
    mailer.tls = None
    assert lab.tags(await lab.gather("a.test", "smtp")) == {
        "STARTTLS_REQUIRED" if enforced else "STARTTLS_ABSENT"
    }


def endless(first, rest, pause=0):
    async def converse(reader, writer):
        writer.write(first)
        while True:
            writer.write(rest)
            await writer.drain()
            await asyncio.sleep(pause)

    return scripted(converse)


def resetting(*replies):
    async def converse(reader, writer):
        for number, reply in enumerate(replies):
            if number:
                await reader.readline()
            writer.write(reply)
        writer.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
        )
        writer.transport.abort()

    return scripted(converse)


OFFER = "250-x\r\n250 STARTTLS"
NOT_MEASURED = {
    "421": SmtpServer(HOST, replies={"": "421 Too many connections"}),
    "554": SmtpServer(HOST, replies={"": "554 Your address is listed"}),
    "421 to EHLO": SmtpServer(HOST, replies={"EHLO": "421 Later"}),
    "our name refused": SmtpServer(HOST, replies={"EHLO": "550 Bad EHLO name"}),
    "454 to STARTTLS": SmtpServer(HOST, replies={"EHLO": OFFER, "STARTTLS": "454 Later"}),
    "not SMTP": SmtpServer(HOST, replies={"": "SSH-2.0"}),
    "no greeting": SmtpServer(HOST, delay=60),
    "endless line": endless(b"220 ", b"x" * 1000),
    "endless lines": endless(b"", b"220-\xff\0more\r\n"),
    "endless trickle": endless(b"220 ", b"x", 0.05),
    "reset at once": resetting(),
    "reset before the handshake": resetting(b"220 x\r\n", f"{OFFER}\r\n".encode(), b"220 go\r\n"),
}


@pytest.mark.parametrize("kind", NOT_MEASURED)
async def test_what_is_not_measured(lab, zone, kind):
    lab.mailer(HOST, NOT_MEASURED[kind])
    result = await lab.gather("a.test", "smtp", values={"smtp.timeout": 0.5})
    (server,) = result.mailservers
    assert server.starttls is None and not result.mailcheck
    assert "starttls" in result.unmeasured[code_of(server.unmeasured)]


async def test_a_greeting_that_takes_twelve_seconds(lab, zone):
    lab.mailer(HOST).delay = 12
    assert (await lab.gather("a.test", "smtp")).mailservers[0].starttls


@pytest.mark.parametrize("silent", [False, True])
async def test_a_closed_port_is_blamed_only_if_we_get_through_elsewhere(lab, zone, silent_port, silent):
    (address,) = lab.tree.host(HOST)
    if silent:
        silent_port(address)
    alone = await lab.gather("a.test", "smtp", values={"web.timeout": 0.3})
    assert not alone.mailcheck and code_of(alone.mailservers[0].unmeasured) == "port-unproven"

    zone.add("@ MX 20 backup")
    lab.mailer("backup.a.test").delay = 0.2
    lab.tree.zone("b.test", f"@ MX 10 {HOST}.")
    async with lab.gatherer({"web.timeout": 0.3}) as gatherer:
        beside, only = [await gatherer.gather(name, 1, ["smtp"]) for name in ("a.test", "b.test")]
    assert (lab.tags(beside), beside.mailservers[0].starttls) == ({"SMTP_UNREACHABLE"}, None)
    assert lab.tags(only) == {"SMTP_UNREACHABLE", "SMTP_NONE_REACHABLE"}


async def test_a_second_look_is_not_served_the_visit_that_failed(lab, zone):
    mailer = lab.mailer(HOST)
    usual = mailer.converse

    async def hang_up_once(reader, writer):
        if mailer.connections > 1:
            await usual(reader, writer)

    mailer.converse = hang_up_once
    async with lab.gatherer() as gatherer:
        result = await gatherer.examine("a.test", 1, ["smtp"])
    assert (result.mailservers[0].starttls, mailer.connections, result.impact.mail) == (True, 2, "working")


async def test_an_address_outside_the_allowed_networks_is_not_visited(lab, zone):
    mailer = lab.mailer(HOST)
    allowed = [f"{server.address}/32" for server in lab.tree.servers.values()]
    result = await lab.gather("a.test", "smtp", values={"net.allow": allowed})
    assert (mailer.connections, lab.tags(result)) == (0, {"SMTP_ADDRESS_NOT_PUBLIC"})
    assert "starttls" in lab.unmeasured(result)


async def test_one_visit_serves_all_domains_of_a_run(lab, zone):
    mailer = lab.mailer(HOST)
    mailer.tls = lab.ca.issue("*.a.test").context()
    zone.add("".join(f"mx{n} A {mailer.address}\n" for n in range(3)))
    names = customers(lab, 9, lambda n: f"@ MX 10 mx{n % 3}.a.test.")
    async with lab.gatherer() as gatherer:
        for run in 1, 2:
            results = await asyncio.gather(*[gatherer.gather(name, run, ["smtp"]) for name in names])
            assert all(result.mailservers[0].certificate.name_matches for result in results)
            assert mailer.connections == run


async def test_one_visit_serves_the_fleet(lab, zone, redis_server):
    mailer = lab.mailer(HOST)
    mailer.delay, prefix = 0.1, f"test{secrets.token_hex(6)}"

    async def process():
        async with (
            connect(redis_server.url, prefix) as redis,
            lab.gatherer(visits=RedisVisits(redis, 5)) as gatherer,
        ):
            return (await gatherer.gather("a.test", 1, ["smtp"])).mailservers

    one, other = await asyncio.gather(process(), process())
    assert one == other and one[0].certificate.trusted and mailer.connections == 1


async def test_certificates_that_depend_on_the_name(lab, zone):
    mailer = lab.mailer(HOST)
    names = customers(lab, 5, lambda n: f"@ MX 10 mail\nmail A {mailer.address}")
    contexts = {f"mail.{name}": lab.ca.issue(f"mail.{name}").context() for name in names}
    mailer.tls.sni_callback = lambda connection, name, _: setattr(connection, "context", contexts[name])
    async with lab.gatherer() as gatherer:
        results = [await gatherer.gather(name, 1, ["smtp"]) for name in names]
    assert all(result.mailservers[0].starttls and not result.mailcheck for result in results)
    assert ["smtp-certificate" in lab.unmeasured(result) for result in results] == [False] * 3 + [True] * 2
    assert mailer.connections == 3


async def test_a_host_name_that_tls_cannot_carry(lab, zone):
    odd = r"\255" * 60
    zone.replace(f"@ MX 10 {odd}\n{odd} A {lab.mailer(HOST).address}")
    assert (await lab.gather("a.test", "smtp")).mailservers[0].starttls


async def test_a_flood_of_addresses_is_bounded(lab, zone):
    zone.replace(
        "".join(f"@ MX 10 m{n}\n" for n in range(30)) + "".join(f"* A 127.9.9.{n}\n" for n in range(1, 40))
    )
    result = await lab.gather("a.test", "smtp")
    assert len(result.mailservers) == 41 and result.mailservers[-1].unmeasured == "smtp-too-many-servers"


async def test_a_server_that_is_up_and_silent_keeps_the_others_from_a_pass(lab, zone):
    zone.add("@ MX 20 backup")
    lab.mailer(HOST)
    lab.mailer("backup.a.test").delay = 60
    result = await lab.gather("a.test", "smtp", values={"smtp.timeout": 1})
    assert lab.unmeasured(result) == {"smtp-connect", "starttls", "smtp-certificate"}
    assert (result.mailcheck, result.impact.mail) == ([], None)


async def test_a_dns_only_opt_out_keeps_us_from_a_mail_server_that_we_would_visit(lab, zone):
    mailer = lab.mailer(HOST)
    async with lab.gatherer() as gatherer:
        gatherer.obey([OptOut("domain", "a.test", "dns-only", "asked", 0)])
        spared = await gatherer.gather("a.test", 1, ["mail", "smtp"])
        assert (mailer.connections, spared.mailservers, spared.impact.mail) == (0, None, None)
        assert spared.dkim.mx[0].addresses == [mailer.address]
        gatherer.obey([])
        assert (await gatherer.gather("a.test", 2, ["smtp"])).mailservers[0].starttls


@pytest.mark.parametrize(
    ("control", "tags"),
    [
        ({"EHLO": "250-control.test\r\n250 XXXXXXXA"}, set()),
        ({"STARTTLS": "500 Unknown command"}, set()),
        ({}, {"STARTTLS_ABSENT"}),
        ({"": "554 Not you"}, {"STARTTLS_ABSENT"}),
    ],
)
async def test_a_lack_of_starttls_is_not_blamed_if_the_control_lacks_it_too(lab, zone, control, tags):
    lab.tree.zone("control.test")
    lab.mailer(HOST, SmtpServer(HOST))
    lab.mailer("mx.control.test").replies = control
    result = await lab.gather("a.test", "smtp", values={"net.smtp_controls": ["mx.control.test"]})
    assert lab.tags(result) == tags
    assert ("starttls" in result.unmeasured.get("starttls-stripped", ())) == (not tags)


async def test_doctor_tells_of_stripped_starttls(lab):
    lab.tree.zone("control.test")
    lab.mailer("mx.control.test", SmtpServer("mx.control.test"))
    found = await doctor.of_network(
        lab.tree.settings(lab.values | {"net.smtp_controls": ["mx.control.test"]})
    )
    assert any(each.verdict == "warning" and "strips" in each.detail for each in found)
