"""A DNS tree on loopback, and what points the product at it."""

import asyncio
import socket

import dns.message
import dns.query
import pytest

from healthcheck.config import Settings, override
from healthcheck.demo.dns import Tree
from healthcheck.engine.dns.resolve.transport import Transport
from tests.support.isolation import LOOPBACK


def _can_bind_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


needs_ipv6 = pytest.mark.skipif(not _can_bind_ipv6(), reason="::1 cannot be bound")


def _is_asyncios_own(crash):
    """asyncio closes a socket twice if the peer resets it just as TLS resumes writing."""
    error = crash.get("exception")
    return (
        isinstance(error, AttributeError)
        and "_call_connection_lost" in crash["message"]
        and error.obj is None
    )


class LabTree(Tree):
    def __init__(self, folder):
        super().__init__()
        self.hints_file = folder / "tree.hints"
        self.hints_file.write_text(self.hints)
        self._crashes = []
        self.background.loop.set_exception_handler(lambda _loop, context: self._crashes.append(context))

    def __enter__(self):
        """Timeouts here are short, so this process judges none until the servers have caught up."""
        tick = Transport._tick

        def tick_when_idle(transport, due):
            self.background.run(self._idle())
            tick(transport, due)

        self._patch = pytest.MonkeyPatch()
        self._patch.setattr(Transport, "_tick", tick_when_idle)
        return super().__enter__()

    async def _idle(self):
        seen = None
        while seen != (seen := sum(len(s.queries) + s.connections for s in list(self.servers.values()))):
            for _ in range(8):  # the steps from a new connection to its first reply
                await asyncio.sleep(0)

    def __exit__(self, *details):
        self._patch.undo()
        super().__exit__(*details)
        for crash in self._crashes:
            if not _is_asyncios_own(crash):
                raise AssertionError(crash["message"]) from crash.get("exception")

    def settings(self, values=None):
        """Settings for this tree, with others such as {"dns.tries": 2} on top."""
        return override(
            Settings(), {**self.values(), "net.allow": LOOPBACK, "crawl.second_look": 0, **(values or {})}
        )

    @property
    def env(self):
        """The same for the command line, with a timeout that a busy machine can keep."""
        values = {**self.values(), "net.allow": ",".join(LOOPBACK), "dns.timeout": 1}
        return {"HEALTHCHECK_" + key.replace(".", "__").upper(): str(value) for key, value in values.items()}

    @property
    def queries(self):
        return [query for server in self.servers.values() for query in server.queries]

    def dig(self, host, name, rdtype, tcp=False, **options):
        """A reply as dnspython reads it. The options are those of dns.message.make_query."""
        query = dns.message.make_query(name, rdtype, **{"flags": 0, **options})
        ask = dns.query.tcp if tcp else dns.query.udp
        return ask(query, self.server(host).address, port=self.port, timeout=1)

    def values(self):
        return {"dns.hints": str(self.hints_file), "dns.port": self.port, "dns.timeout": 0.3, "net.rate": 0}


@pytest.fixture
def tree(tmp_path_factory):
    with LabTree(tmp_path_factory.mktemp("tree")) as tree:
        yield tree


@pytest.fixture(scope="module")
def module_tree(tmp_path_factory):
    with LabTree(tmp_path_factory.mktemp("tree")) as tree:
        yield tree
