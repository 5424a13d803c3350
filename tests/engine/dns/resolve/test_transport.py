import asyncio
import itertools
import socket
import time
from collections import Counter
from contextlib import closing
from math import inf

import dns.message
import pytest

from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.dns.facts.network import Network
from healthcheck.engine.dns.facts.zone import Server, Zone
from healthcheck.engine.dns.wire.query import DNSSEC
from healthcheck.engine.dns.wire.records import AXFR, SOA, TXT, A
from healthcheck.engine.net.congestion import FEWEST_SERVERS
from healthcheck.errors import NotMeasured


@pytest.fixture
def server(tree):
    tree.zone("a.test", "* A 127.0.0.1")
    return tree.server("ns1.a.test")


async def ask(network, server, rtype=SOA, name=None, **options):
    replies = await Zone(network, "a.test").ask(
        [Server("ns1.a.test", server.address)], rtype, name, **options
    )
    return next(iter(replies.values()))


async def test_ids_and_ports_vary(network, server):
    for batch in range(6):
        await asyncio.gather(*(ask(network, server, A, f"n{batch}-{n}.a.test") for n in range(50)))
    ids = [int.from_bytes(query.wire[:2]) for query in server.queries]
    assert len({(later - earlier) % 65536 for earlier, later in itertools.pairwise(ids)}) > 200
    assert 3 < len({query.source[1] for query in server.queries}) < 20


async def test_a_question_is_put_to_an_address_once(network, server):
    zone = Zone(network, "a.test")
    twins = [Server("ns1.a.test", server.address), Server("twin.a.test", server.address)]
    assert len(await zone.ask(twins, SOA)) == 2
    assert (await zone.ask(twins[:1], SOA))[twins[0]].authoritative
    assert len({query.wire for query in server.queries}) == 1


async def test_silence_counts_only_after_all_tries(network, server):
    server.behave(b.silent)
    assert not (await ask(network, server)).received
    assert len(server.queries) >= 6


async def test_lost_replies_are_made_up_for(network, server):
    tries = Counter()

    def lose_five(query, reply):
        tries[query.name] += 1
        return reply if tries[query.name] > 5 else None

    server.behave(lose_five)
    assert (await ask(network, server)).authoritative


async def test_a_late_reply_counts(network, server):
    server.delay = 0.45
    assert (await ask(network, server)).authoritative


def with_other_id(query, reply):
    reply.id ^= 1
    return reply.to_wire()


def to_other_question(query, reply):
    return dns.message.make_response(dns.message.make_query("b.test", "SOA", id=reply.id)).to_wire()


@pytest.mark.parametrize(
    "behaviour", [with_other_id, to_other_question, lambda query, _: query.wire[:2] + b"junk"]
)
async def test_what_does_not_match_is_no_reply(network, server, behaviour):
    server.behave(behaviour)
    assert not (await ask(network, server)).received


async def test_a_reply_from_elsewhere_is_noted_but_does_not_count(network, server, tree):
    def through_another_address(query, reply):
        with socket.socket(type=socket.SOCK_DGRAM) as sock:
            sock.bind(("127.0.0.77", tree.port))
            sock.sendto(query.wire[:2] + reply.to_wire()[2:], query.source)

    server.behave(through_another_address)
    asked = Zone(network, "a.test").ask([Server("ns1.a.test", server.address)], SOA)
    assert not any(reply.received for reply in (await asked).values())
    assert asked.strays == {server.address: "127.0.0.77"}


async def test_a_truncated_reply_is_fetched_over_tcp(network, server, tree):
    tree.zones["a.test"].add("\n".join(f'@ TXT "{n}{"x" * 200}"' for n in range(20)))
    assert len((await ask(network, server, TXT)).answer) == 20


async def test_domains_share_a_tcp_connection(network, server):
    replies = await asyncio.gather(*(ask(network, server, A, f"n{n}.a.test", tcp=True) for n in range(30)))
    assert all(reply.answer.of(A, f"n{n}.a.test") for n, reply in enumerate(replies))
    assert (await ask(network, server, AXFR, tcp=True)).rcode_name == "REFUSED"
    assert server.connections == 1


async def test_a_transfer_is_hung_up_on_without_harm_to_other_queries(network, server):
    server.behave(b.open_axfr)
    transfer, other = await asyncio.gather(
        ask(network, server, AXFR, tcp=True), ask(network, server, tcp=True)
    )
    assert transfer.answer.of(SOA)
    assert other.authoritative
    assert server.connections == 2


async def test_a_closed_tcp_port_is_silence(network, server):
    server.listen(tcp=False)
    assert not (await ask(network, server, tcp=True)).received


async def test_a_refusal_is_not_measured_while_unrelated_servers_refuse_and_then_answer(tree, network):
    hosts = [f"ns{n}.many.test" for n in range(FEWEST_SERVERS + 1)]
    tree.zone("many.test", ns=hosts)
    *capped, last = map(tree.server, hosts)
    loss = network.transport._tcp._loss
    loss._window = inf
    for server in capped:
        server.listen(tcp=False)
        assert not (await ask(network, server, tcp=True)).received
        server.listen()
        assert (await ask(network, server, tcp=True)).received
    loss._window = 0
    last.listen(tcp=False)
    with pytest.raises(NotMeasured, match="losing-connections"):
        await ask(network, last, tcp=True)


async def test_a_server_that_ignores_one_tcp_query_still_answers_the_others(network, server):
    server.behave(b.when("TXT", b.silent))
    ignored, other = await asyncio.gather(ask(network, server, TXT, tcp=True), ask(network, server, tcp=True))
    assert (ignored.received, other.received) == (False, True)


async def test_a_server_that_is_slow_over_tcp_gets_a_third_try(network, server):
    server.behave(b.when(lambda query: len(server.queries) < 3, b.silent))
    assert (await ask(network, server, tcp=True)).received
    assert len(server.queries) == 3


async def test_a_server_that_rate_limits_is_asked_over_tcp(network, server):
    count = itertools.count()
    server.behave(
        lambda query, reply: reply if query.tcp or (next(count) % 4 == 0 and "x" not in query.name) else None
    )
    names = [f"{letter}{n}.a.test" for letter in "nx" for n in range(40)]
    replies = await asyncio.gather(*(ask(network, server, A, name) for name in names))
    assert all(reply.authoritative for reply in replies)


@pytest.mark.parametrize("tcp", [False, True])
async def test_a_starved_loop_makes_no_silence(network, server, tcp):
    server.delay = 0.05
    asking = asyncio.ensure_future(ask(network, server, tcp=tcp))
    while not asking.done():
        await asyncio.sleep(0)
        time.sleep(0.4)
    assert asking.result().authoritative


async def test_a_starved_loop_holds_back_intake(network, server):
    server.behave(b.silent)
    asking = asyncio.ensure_future(ask(network, server))
    while not network.transport.strained:
        assert not asking.done()
        time.sleep(0.7)
        await asyncio.sleep(0)
    await network.monitor.ready()
    assert not network.transport.strained
    await asking


async def test_an_address_that_answers_nobody_gets_fewer_tries(network, server):
    server.behave(b.silent)
    await asyncio.gather(*(ask(network, server, A, f"n{n}.a.test") for n in range(40)))
    await ask(network, server, A, "last.a.test")
    assert 2 <= sum(query.name == "last.a.test" for query in server.queries) < 6
    server.behave()
    assert (await ask(network, server)).authoritative


async def test_a_server_that_takes_one_query_a_connection_answers_them_all(network, tree):
    async def answer_one(reader, writer):
        query = dns.message.from_wire(await reader.readexactly(int.from_bytes(await reader.readexactly(2))))
        writer.write(dns.message.make_response(query).to_wire(prepend_length=True))
        writer.close()

    async with await asyncio.start_server(answer_one, "127.0.0.78", tree.port):
        server = Server("ns1.a.test", "127.0.0.78")
        replies = await asyncio.gather(
            *(ask(network, server, A, f"n{n}.a.test", tcp=True) for n in range(150))
        )
    assert all(reply.received for reply in replies)


async def test_replies_that_our_own_socket_dropped_do_not_count_against_the_server(tree, server):
    """With one try each, any miss that counted would be silence."""
    with closing(Network(tree.settings({"dns.tries": 1}))) as network:
        await network.root_controls.start()
        asking = [asyncio.ensure_future(ask(network, server, A, f"n{n}.a.test")) for n in range(40)]
        for channel in network.transport._udp._channels():
            channel.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        while len(server.queries) < len(asking):
            time.sleep(0.05)
        assert all(reply.authoritative for reply in await asyncio.gather(*asking))
    assert len(server.queries) > len(asking)


async def test_a_rate_limiter_that_only_drops_is_asked_over_tcp(network, server):
    assert (await ask(network, server)).authoritative
    server.behave(b.when(lambda query: not query.tcp, b.silent))
    assert (await ask(network, server, A, "x.a.test", edns=DNSSEC)).authoritative


async def test_a_server_that_ignores_one_question_but_not_the_control_is_silent(network, server):
    assert (await ask(network, server)).authoritative
    server.behave(b.when(lambda query: not query.tcp and query.message.edns >= 0, b.silent))
    assert not (await ask(network, server, A, "x.a.test", edns=DNSSEC)).received
    assert not server.connections


async def test_a_large_reply_that_is_lost_on_the_way_is_fetched_over_tcp(network, server, tree):
    tree.zones["a.test"].add("\n".join(f'@ TXT "{n}{"x" * 200}"' for n in range(4)))
    assert (await ask(network, server)).authoritative
    server.behave(b.when(lambda query: not query.tcp and query.message.payload > 512, b.silent))
    assert len((await ask(network, server, TXT, edns=DNSSEC)).answer) == 4
