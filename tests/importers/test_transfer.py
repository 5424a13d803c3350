"""`zone fetch` against a real Knot."""

import base64
import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager

import dns.exception
import dns.message
import dns.query
import dns.rdatatype
import dns.rrset
import dns.tsig
import pytest

from healthcheck.errors import Unavailable
from healthcheck.importers.axfr import transfer
from healthcheck.store.backends.documents import pages
from tests.support.services import free_port

SECRET = base64.b64encode(b"the right key, 32 bytes in all..").decode()
WRONG_SECRET = base64.b64encode(b"a wrong key, also of 32 bytes...").decode()
DELEGATIONS = 1500  # enough for several messages
CONFIGURATION = """
server:
  rundir: {folder}
  listen: 127.0.0.1@{port}
database:
  storage: {folder}
key:
  - id: transfer
    algorithm: hmac-sha256
    secret: {secret}
acl:
  - id: signed
    key: transfer
    action: transfer
zone:
  - domain: example
    file: {folder}/example.zone
    acl: signed
"""


@pytest.fixture(scope="module")
def knot(tmp_path_factory):
    program = shutil.which("knotd", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None:
        give_up = pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip
        give_up("knotd is not installed")
    folder, port = tmp_path_factory.mktemp("knot"), free_port()
    (folder / "example.zone").write_text(
        '$TTL 60\n@ SOA ns host 1 2 3 4 5\n NS ns\n TXT "(EPOCH 17)"\nns A 127.0.0.1\n'
        + "".join(f"d{n} NS ns.d{n}\nns.d{n} A 127.0.0.1\n" for n in range(DELEGATIONS))
    )
    (folder / "knot.conf").write_text(CONFIGURATION.format(folder=folder, port=port, secret=SECRET))
    with subprocess.Popen([program, "-c", folder / "knot.conf"]) as process:
        try:
            while not serves_the_zone(port):
                assert process.poll() is None
                time.sleep(0.05)
            yield port
        finally:
            process.kill()


def serves_the_zone(port):
    try:
        return dns.query.tcp(dns.message.make_query("example", "SOA"), "127.0.0.1", 1, port).answer
    except (OSError, dns.exception.Timeout):
        return False


def receive(source):
    return source.recv(int.from_bytes(source.recv(2, socket.MSG_WAITALL)), socket.MSG_WAITALL)


def framed(messages):
    return b"".join(len(message).to_bytes(2) + message for message in messages)


def parsed(message):
    return dns.message.from_wire(message, keyring=False, one_rr_per_rrset=True)


def unsigned(message):
    return message[:10] + b"\0\0" + message[12 : message.rindex(b"\x08transfer\0")]


def cutting_relay(port):
    return relaying(port, lambda messages: messages[:1])


@contextmanager
def relaying(port, change):
    """Passes on what `change` makes of a transfer's list of messages, and hangs up."""

    def relay():
        with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
            server.sendall(framed([receive(client)]))
            messages = [receive(server), receive(server)]
            while parsed(messages[-1]).answer[-1].rdtype != dns.rdatatype.SOA:
                messages.append(receive(server))
            client.sendall(framed(change(messages)))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, daemon=True).start()
        yield listener.getsockname()[1]


@pytest.fixture
def fetch(healthcheck, knot):
    def fetch(env, ports=(knot,), status=0, **changes):
        zone = {
            "name": "example",
            "servers": ",".join(f"127.0.0.1@{port}" for port in ports),
            "tsig_name": "transfer",
            "tsig_secret": SECRET,
            "flag_domains": "d0.example,D999.example.",
            **changes,
        }
        env = env | {f"HEALTHCHECK_ZONE__{key.upper()}": value for key, value in zone.items()}
        said = healthcheck("zone", "fetch", "--set", "all", env=env, status=status).stderr
        assert not zone["tsig_secret"] or zone["tsig_secret"] not in said
        return said

    return fetch


async def test_each_server_is_tried_until_one_gives_the_whole_zone(fetch, knot, store, store_env):
    with cutting_relay(knot) as cutting, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        said = fetch(store_env, [closed.getsockname()[1], cutting, knot])
    assert "Connection refused" in said
    assert "cut short" in said
    assert await store.sets.size("all") == DELEGATIONS
    assert await store.database("zone").count() == DELEGATIONS + 1
    assert b'"time_t":17' in (await store.database("zone").get(["example"]))["example"]
    for name in await store.backend.names():
        async for rows in pages(store.database(name)):
            assert SECRET not in str(rows)


def test_a_bad_transfer_is_refused_and_changes_nothing(fetch, knot, healthcheck):
    healthcheck("zone", "import", "-", "--set", "all", stdin="example. SOA a b 1 2 3 4 5\nold NS a\n")
    assert "TSIG key was refused" in fetch({}, status=3, tsig_secret=WRONG_SECRET)
    assert "NOTAUTH" in fetch({}, status=3, tsig_name="", tsig_secret="")
    assert "lacks the flag domain gone.example" in fetch({}, status=3, flag_domains="d0.example,gone.example")
    with cutting_relay(knot) as cutting:
        assert "cut short" in fetch({}, [cutting], status=3, flag_domains="")
    assert "not base64" in fetch({}, status=2, tsig_secret="hunter2!")
    healthcheck("set", "sample", "zone", "100%", "--zone")
    assert healthcheck("set", "list").stdout == "all\t1\nzone\t1\n"


KEY = dns.tsig.Key("transfer", SECRET)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: [m[0], m[1].replace(b"\x7f\0\0\1", b"\x7f\0\0\2", 1), *m[2:]], "fails to verify"),
        (lambda m: [m[0], *m[2:]], "fails to verify"),
        (lambda m: [m[0], unsigned(m[1]), *m[2:]], "fails to verify"),
        (lambda m: [unsigned(m[0]), *m[1:]], "lacks a TSIG"),
        (lambda m: [*m[:-1], unsigned(m[-1])], "lacks a TSIG"),
        (lambda m: [m[0], m[1][:500]], "malformed"),
        (lambda m: [m[0], m[1] + b"more"], "malformed"),
        (lambda m: [bytes([m[0][0] ^ 1]) + m[0][1:]], "does not answer our query"),
    ],
)
def test_a_transfer_that_was_changed_on_the_way_is_refused(knot, change, cause):
    with relaying(knot, change) as port, pytest.raises((dns.tsig.BadSignature, Unavailable), match=cause):
        list(transfer("example", "127.0.0.1", port, KEY, 5, int))


@contextmanager
def primary(*messages, key=None):
    """Answers with the records of each message. With a key, it signs only the first and the last."""

    def answer():
        with listener.accept()[0] as client:
            query, digest, packets = dns.message.from_wire(receive(client), keyring=key), None, []
            for number, lines in enumerate(messages):
                reply = dns.message.make_response(query)
                reply.answer = [dns.rrset.from_text(name, 60, "IN", *rest) for name, *rest in lines]
                if 0 < number < len(messages) - 1:
                    reply.tsig = None
                packets.append(reply.to_wire(multi=True, tsig_ctx=digest))
                if reply.tsig:
                    digest = reply.tsig_ctx
                elif digest:
                    digest.update(packets[-1])
            client.sendall(framed(packets))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        yield listener.getsockname()[1]


SOA, NEWER_SOA = (("example.", "SOA", f"ns. host. {serial} 2 3 4 5") for serial in (1, 2))
NS = ("A.example.", "NS", "ns.")


@pytest.mark.parametrize("key", [None, KEY])
def test_messages_in_the_middle_need_no_signature(key):
    with primary([SOA], [NS, ("a.example.", "DS", "1 13 2 " + "00" * 32)], [SOA], key=key) as port:
        records = list(transfer("example", "127.0.0.1", port, key, 5, int))
    assert [record[:2] for record in records] == [("example", "SOA"), ("a.example", "NS"), ("example", "SOA")]


@pytest.mark.parametrize(
    "records", [[], [NS, SOA], [("other.", *SOA[1:]), NS], [SOA, NS, NEWER_SOA], [SOA, SOA, NS]]
)
def test_a_transfer_starts_and_ends_with_one_soa_record(records):
    with primary(records) as port, pytest.raises(Unavailable, match="SOA record"):
        list(transfer("example", "127.0.0.1", port, None, 5, int))
