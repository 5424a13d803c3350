"""A blocked or intercepted port is ours, and a server that refuses while others accept is at fault."""

import asyncio
import resource
import socket
from contextlib import ExitStack, closing

import pytest

from healthcheck.crawl import doctor
from healthcheck.engine.collect.collector import SharedServices
from healthcheck.engine.collect.dialer import Dialer, Refused
from healthcheck.engine.collect.egress import BLOCKED_AFTER, Egress
from healthcheck.engine.dns.facts.network import Network
from healthcheck.engine.net.congestion import CROWD, FEWEST_CONNECTIONS
from healthcheck.errors import NetworkLost, NotMeasured
from healthcheck.model.reason import code_of, in_words

SITES = [f"127.81.0.{n}" for n in range(1, 10)]
CONTROL = "127.82.0.1"


class Lab:
    def __init__(self, tree, stack):
        self.tree, self.stack, self.listeners = tree, stack, {}
        self.port = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        self.roots = [server.address for server in tree.servers_of(".")]

    async def start(self, values=None):
        self.network = Network(self.tree.settings({"web.https_port": self.port, **(values or {})}))
        self.stack.callback(self.network.close)
        await self.network.root_controls.start()
        self.dialer = SharedServices(self.network, None).get(Dialer)
        self.stack.callback(self.dialer.timeout.close)

    def listen(self, *addresses):
        for address in addresses:
            self.listeners[address] = self.stack.enter_context(socket.create_server((address, self.port)))

    def shut(self, *addresses):
        for address in addresses:
            self.listeners.pop(address).close()

    async def visit(self, address):
        """The kind of outcome, as one domain meets it."""
        try:
            async with self.network.monitor.examining():
                try:
                    (await self.dialer.connect("a.test", address, self.port, asyncio.Protocol, None)).close()
                except (Refused, NotMeasured) as error:
                    return type(error)
        except NetworkLost:
            return NetworkLost
        return "connected"

    async def crawl(self, addresses):
        return await asyncio.gather(*map(self.visit, addresses))


@pytest.fixture
def lab(tree):
    with ExitStack() as stack:
        yield Lab(tree, stack)


async def test_refusals_stand_while_another_server_accepts(lab):
    await lab.start()
    lab.listen(SITES[-1])
    assert await lab.crawl(SITES) == [Refused] * 8 + ["connected"]
    assert not lab.network.monitor.gaps()


async def test_a_refusal_amid_many_attempts_is_tried_again(lab, monkeypatch):
    monkeypatch.setattr("healthcheck.engine.net.congestion.WINDOW", 600)
    await lab.start()
    lab.listen(SITES[0])
    for _ in range(CROWD):
        await lab.visit(SITES[0])
    # The firewall's cap on new connections has passed by the end of the pause.
    monkeypatch.setattr("random.uniform", lambda *_: lab.listen(SITES[1]) or 0)
    assert await lab.visit(SITES[1]) == "connected"


async def test_a_port_on_which_all_refuse_is_not_measured_until_one_accepts(lab):
    await lab.start()
    assert await lab.crawl(SITES[:BLOCKED_AFTER]) == [NotMeasured] * BLOCKED_AFTER
    assert "may be blocked here" in in_words(lab.network.monitor.gaps()[0])
    lab.listen(SITES[-1])
    assert [await lab.visit(SITES[-1]), await lab.visit(SITES[0])] == ["connected", Refused]
    assert not lab.network.monitor.gaps()


@pytest.mark.parametrize(
    ("listens", "allow", "outcome"),
    [(True, "127.0.0.0/8", Refused), (False, "127.0.0.0/8", NotMeasured), (False, "127.81.0.0/16", Refused)],
    ids=["accepts", "refuses too", "outside the allowed networks"],
)
async def test_a_named_control_decides_for_a_domain_that_is_alone(lab, tree, listens, allow, outcome):
    tree.zone("control.test", f"@ A {CONTROL}")
    if listens:
        lab.listen(CONTROL)
    await lab.start({"net.web_controls": ["control.test"], "net.allow": [allow, "127.53.0.0/16"]})
    assert await lab.visit(SITES[0]) == outcome


async def test_a_block_from_mid_run_on_pauses_the_crawl_while_it_lasts(lab, caplog):
    await lab.start()
    lab.listen(*SITES[:3])
    await lab.crawl(SITES[:3])
    lab.shut(*SITES[:3])
    assert await lab.visit(SITES[3]) == NetworkLost
    assert code_of(lab.network.monitor.cause) == "port-blocked"
    lab.listen(*SITES[:3])
    await lab.network.monitor.ready()
    assert await lab.visit(SITES[3]) == Refused
    assert caplog.text.count("the crawl pauses") == 1


async def test_a_portal_leaves_its_port_not_measured(lab):
    lab.listen(*lab.roots, SITES[0])
    await lab.start()
    assert await lab.visit(SITES[0]) == NotMeasured
    assert "portal or proxy" in in_words(lab.network.monitor.gaps()[0])
    diagnosis = await doctor.of_port(lab.network, lab.dialer.timeout, False, lab.port)
    assert diagnosis.verdict == "warning" and "portal or proxy" in diagnosis.detail


async def test_a_portal_from_mid_run_on_lets_no_result_out_and_ends_as_a_gap(lab):
    await lab.start({"net.patience": 0.1})
    lab.listen(SITES[0])
    assert await lab.visit(SITES[0]) == "connected"
    lab.listen(*lab.roots)
    assert await lab.visit(SITES[0]) == NetworkLost
    await lab.network.monitor.ready()
    assert await lab.visit(SITES[0]) == NotMeasured


async def test_one_root_server_with_a_web_site_is_no_portal(lab):
    lab.listen(lab.roots[0], SITES[0])
    await lab.start()
    assert await lab.visit(SITES[0]) == "connected"


async def test_running_out_of_files_lowers_the_limit_and_tries_again(lab):
    await lab.start()
    lab.listen(SITES[0])
    await lab.visit(SITES[0])
    while not lab.network.transport.paths[False, True].worked:  # the test's name servers need files too
        await asyncio.sleep(0.01)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with closing(socket.socket()) as lowest_free:
        resource.setrlimit(resource.RLIMIT_NOFILE, (lowest_free.fileno(), limits[1]))
    try:
        visit = asyncio.create_task(lab.visit(SITES[0]))
        while not (lab.dialer._sockets.limit == FEWEST_CONNECTIONS or visit.done()):
            await asyncio.sleep(0.01)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert await visit == "connected"


async def test_a_portal_is_noticed_even_if_it_is_gone_when_the_domain_ends(lab):
    await lab.start()
    lab.listen(SITES[0])
    await lab.visit(SITES[0])
    with pytest.raises(NetworkLost):
        async with lab.network.monitor.examining():
            lab.listen(*lab.roots)
            (await lab.dialer.connect("a.test", SITES[0], lab.port, asyncio.Protocol, None)).close()
            while not lab.network.monitor.cause:
                await asyncio.sleep(0.05)
            lab.shut(*lab.roots)


@pytest.mark.parametrize(("sign", "tests"), [("reply", 0), ("refusal", 0), ("earlier reply", 1), (None, 1)])
async def test_the_roots_are_spared_when_the_crawl_itself_rules_out_a_portal(lab, monkeypatch, sign, tests):
    await lab.start()
    lab.listen(*SITES[:2])
    await lab.visit(SITES[0])
    tested, test_for_proxy = [], Egress.test_for_proxy
    monkeypatch.setattr(Egress, "test_for_proxy", lambda self: tested.append(self) or test_for_proxy(self))
    monkeypatch.setattr("healthcheck.engine.collect.egress.PROXY_GRACE_SECONDS", 60)

    async with lab.network.monitor.examining():
        links = [
            await lab.dialer.connect("a.test", one, lab.port, asyncio.Protocol, None) for one in SITES[:2]
        ]
        if sign == "refusal":
            with pytest.raises(Refused):
                await lab.dialer.connect("a.test", SITES[2], lab.port, asyncio.Protocol, None)
        elif sign:
            links[sign == "reply"].vouch()
        for link in links:
            link.close()
    assert len(tested) == tests
