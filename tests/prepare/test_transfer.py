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
import pytest

from healthcheck.store.documents import pages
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


@contextmanager
def cutting_relay(port):
    """Passes on the first message of a transfer, whole and validly signed, and hangs up."""

    def relay():
        with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
            for source, sink in [(client, server), (server, client)]:
                length = source.recv(2, socket.MSG_WAITALL)
                sink.sendall(length + source.recv(int.from_bytes(length), socket.MSG_WAITALL))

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
