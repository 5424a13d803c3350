import asyncio
import itertools
import socket
import time
from collections import Counter
from contextlib import closing

import dns.message
import pytest

from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.dns.facts.world import World
from healthcheck.engine.dns.facts.zone import Server, Zone
from healthcheck.engine.dns.wire.query import DNSSEC
from healthcheck.engine.dns.wire.records import AXFR, SOA, TXT, A


@pytest.fixture
def server(tree):
    tree.zone("a.test", "* A 127.0.0.1")
    return tree.server("ns1.a.test")


async def ask(world, server, rtype=SOA, name=None, **options):
    replies = await Zone(world, "a.test").ask([Server("ns1.a.test", server.address)], rtype, name, **options)
    return next(iter(replies.values()))


async def test_ids_and_ports_vary(world, server):
    for batch in range(6):
        await asyncio.gather(*(ask(world, server, A, f"n{batch}-{n}.a.test") for n in range(50)))
    ids = [int.from_bytes(query.wire[:2]) for query in server.queries]
    assert len({(later - earlier) % 65536 for earlier, later in itertools.pairwise(ids)}) > 200
    assert 3 < len({query.source[1] for query in server.queries}) < 20


async def test_a_question_is_put_to_an_address_once(world, server):
    zone = Zone(world, "a.test")
    twins = [Server("ns1.a.test", server.address), Server("twin.a.test", server.address)]
    assert len(await zone.ask(twins, SOA)) == 2
    assert (await zone.ask(twins[:1], SOA))[twins[0]].authoritative
    assert len({query.wire for query in server.queries}) == 1


async def test_silence_counts_only_after_all_tries(world, server):
    server.behave(b.silent)
    assert not (await ask(world, server)).received
    assert len(server.queries) >= 6


async def test_lost_replies_are_made_up_for(world, server):
    tries = Counter()

    def lose_five(query, reply):
        tries[query.name] += 1
        return reply if tries[query.name] > 5 else None

    server.behave(lose_five)
    assert (await ask(world, server)).authoritative


async def test_a_late_reply_counts(world, server):
    server.delay = 0.45
    assert (await ask(world, server)).authoritative


def with_other_id(query, reply):
    reply.id ^= 1
    return reply.to_wire()


def to_other_question(query, reply):
    return dns.message.make_response(dns.message.make_query("b.test", "SOA", id=reply.id)).to_wire()


@pytest.mark.parametrize(
    "behaviour", [with_other_id, to_other_question, lambda query, _: query.wire[:2] + b"junk"]
)
async def test_what_does_not_match_is_no_reply(world, server, behaviour):
    server.behave(behaviour)
    assert not (await ask(world, server)).received


async def test_a_reply_from_elsewhere_is_noted_but_does_not_count(world, server, tree):
    def through_another_address(query, reply):
        with socket.socket(type=socket.SOCK_DGRAM) as sock:
            sock.bind(("127.0.0.77", tree.port))
            sock.sendto(query.wire[:2] + reply.to_wire()[2:], query.source)

    server.behave(through_another_address)
    asked = Zone(world, "a.test").ask([Server("ns1.a.test", server.address)], SOA)
    assert not any(reply.received for reply in (await asked).values())
    assert asked.strays == {server.address: "127.0.0.77"}


async def test_a_truncated_reply_is_fetched_over_tcp(world, server, tree):
    tree.zones["a.test"].add("\n".join(f'@ TXT "{n}{"x" * 200}"' for n in range(20)))
    assert len((await ask(world, server, TXT)).answer) == 20


async def test_domains_share_a_tcp_connection(world, server):
    replies = await asyncio.gather(*(ask(world, server, A, f"n{n}.a.test", tcp=True) for n in range(30)))
    assert all(reply.answer.of(A, f"n{n}.a.test") for n, reply in enumerate(replies))
    assert (await ask(world, server, AXFR, tcp=True)).rcode_name == "REFUSED"
    assert server.connections == 1


async def test_a_transfer_is_hung_up_on_without_harm_to_other_queries(world, server):
    server.behave(b.open_axfr)
    transfer, other = await asyncio.gather(ask(world, server, AXFR, tcp=True), ask(world, server, tcp=True))
    assert transfer.answer.of(SOA)
    assert other.authoritative
    assert server.connections == 2


async def test_a_closed_tcp_port_is_silence(world, server):
    server.listen(tcp=False)
    assert not (await ask(world, server, tcp=True)).received


async def test_a_server_that_ignores_one_tcp_query_still_answers_the_others(world, server):
    server.behave(b.when("TXT", b.silent))
    ignored, other = await asyncio.gather(ask(world, server, TXT, tcp=True), ask(world, server, tcp=True))
    assert (ignored.received, other.received) == (False, True)


async def test_a_server_that_is_slow_over_tcp_gets_a_third_try(world, server):
    server.behave(b.when(lambda query: len(server.queries) < 3, b.silent))
    assert (await ask(world, server, tcp=True)).received
    assert len(server.queries) == 3


async def test_a_server_that_rate_limits_is_asked_over_tcp(world, server):
    count = itertools.count()
    server.behave(
        lambda query, reply: reply if query.tcp or (next(count) % 4 == 0 and "x" not in query.name) else None
    )
    names = [f"{letter}{n}.a.test" for letter in "nx" for n in range(40)]
    replies = await asyncio.gather(*(ask(world, server, A, name) for name in names))
    assert all(reply.authoritative for reply in replies)


@pytest.mark.parametrize("tcp", [False, True])
async def test_a_starved_loop_makes_no_silence(world, server, tcp):
    server.delay = 0.05
    asking = asyncio.ensure_future(ask(world, server, tcp=tcp))
    while not asking.done():
        await asyncio.sleep(0)
        time.sleep(0.4)
    assert asking.result().authoritative


async def test_a_starved_loop_holds_back_intake(world, server):
    server.behave(b.silent)
    asking = asyncio.ensure_future(ask(world, server))
    while not world.transport.strained:
        assert not asking.done()
        time.sleep(0.7)
        await asyncio.sleep(0)
    await world.watch.ready()
    assert not world.transport.strained
    await asking


async def test_an_address_that_answers_nobody_gets_fewer_tries(world, server):
    server.behave(b.silent)
    await asyncio.gather(*(ask(world, server, A, f"n{n}.a.test") for n in range(40)))
    await ask(world, server, A, "last.a.test")
    assert 2 <= sum(query.name == "last.a.test" for query in server.queries) < 6
    server.behave()
    assert (await ask(world, server)).authoritative


async def test_a_server_that_takes_one_query_a_connection_answers_them_all(world, tree):
    async def answer_one(reader, writer):
        query = dns.message.from_wire(await reader.readexactly(int.from_bytes(await reader.readexactly(2))))
        writer.write(dns.message.make_response(query).to_wire(prepend_length=True))
        writer.close()

    async with await asyncio.start_server(answer_one, "127.0.0.78", tree.port):
        server = Server("ns1.a.test", "127.0.0.78")
        replies = await asyncio.gather(*(ask(world, server, A, f"n{n}.a.test", tcp=True) for n in range(150)))
    assert all(reply.received for reply in replies)


async def test_replies_that_our_own_socket_dropped_do_not_count_against_the_server(tree, server):
    """With one try each, any miss that counted would be silence."""
    with closing(World(tree.settings({"dns.tries": 1}))) as world:
        await world.reach.start()
        asking = [asyncio.ensure_future(ask(world, server, A, f"n{n}.a.test")) for n in range(40)]
        for channel in world.transport._udp._channels():
            channel.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        while len(server.queries) < len(asking):
            time.sleep(0.05)
        assert all(reply.authoritative for reply in await asyncio.gather(*asking))
    assert len(server.queries) > len(asking)


async def test_a_rate_limiter_that_only_drops_is_asked_over_tcp(world, server):
    assert (await ask(world, server)).authoritative
    server.behave(b.when(lambda query: not query.tcp, b.silent))
    assert (await ask(world, server, A, "x.a.test", edns=DNSSEC)).authoritative


async def test_a_server_that_ignores_one_question_but_not_the_control_is_silent(world, server):
    assert (await ask(world, server)).authoritative
    server.behave(b.when(lambda query: not query.tcp and query.message.edns >= 0, b.silent))
    assert not (await ask(world, server, A, "x.a.test", edns=DNSSEC)).received
    assert not server.connections


async def test_a_large_reply_that_is_lost_on_the_way_is_fetched_over_tcp(world, server, tree):
    tree.zones["a.test"].add("\n".join(f'@ TXT "{n}{"x" * 200}"' for n in range(4)))
    assert (await ask(world, server)).authoritative
    server.behave(b.when(lambda query: not query.tcp and query.message.payload > 512, b.silent))
    assert len((await ask(world, server, TXT, edns=DNSSEC)).answer) == 4
