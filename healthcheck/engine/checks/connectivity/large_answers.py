"""connectivity05: whether the zone's keys, its largest usual answer, get through over UDP."""

from typing import NamedTuple

from healthcheck.engine.checks.causes.servers import LARGE_KEYS, LOST_ANSWERS
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, info, notice, warning
from healthcheck.engine.dns.facts.dnssec.replies import is_signed, keys
from healthcheck.engine.dns.facts.zone import Replies, Server, Zone
from healthcheck.engine.dns.wire.query import DNSSEC, PLAIN_UDP_SIZE
from healthcheck.engine.dns.wire.records import DNSKEY
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import HostReason

LARGEST_PAYLOAD = DNSSEC._replace(size=4096)


class CN05(Tags, prefix="CN05_", cause=LOST_ANSWERS):
    ANSWER_FITS_UDP = info("The keys fit in a UDP answer of 1232 bytes at {ns_list}.")
    ANSWER_NEEDS_TCP = notice(
        "The answer with the keys has {size} bytes, over the 1232 that resolvers take by UDP, at {ns_list}.",
        title="The keys need TCP",
        cause=LARGE_KEYS,
    )
    LARGE_ANSWER_DELIVERED_UDP = info("Given room, the keys arrive over UDP from {ns_list}.")
    SERVER_CAPS_UDP_ANSWER = info(
        "However much room they get, these servers send the keys by TCP: {ns_list}."
    )
    LARGE_ANSWER_NO_UDP_ANSWER = warning(
        "Given room for 4096 bytes, the answer of {size} is lost between here and {ns_list}.",
        title="An answer over 1232 bytes is lost over UDP",
        command="dig @{address} {domain} DNSKEY +norecurse +dnssec +ignore +bufsize=4096",
    )
    UDP_LOSS_SIZE_DEPENDENT = warning(
        "Small answers arrive over UDP, but that with the keys ({size} bytes) is lost from {ns_list}.",
        title="The answer with the keys is lost over UDP",
    )


class Delivery(NamedTuple):
    sizes: dict[Server, int]
    lost: set[Server]  # with the room that resolvers give
    with_room: Replies  # from the servers whose answer needs more
    lost_with_room: set[Server]


async def key_delivery(zone: Zone) -> Delivery:
    """The transport notes where it had to use TCP because only small replies arrived."""
    sizes = {server: each.reply.size for each in (await zone.get(keys)).holders for server in each.servers}
    delivery = Delivery(sizes, set(), {}, set())
    if large := [server for server, size in sizes.items() if size > PLAIN_UDP_SIZE]:
        usual = zone.ask(large, DNSKEY, edns=DNSSEC)  # as `keys` has asked
        delivery.lost.update(server for server in await usual if server.address in usual.too_large)
        for server in delivery.lost:
            await zone.network.root_controls.confirm_large_replies(server.address)
    if larger := [server for server, size in sizes.items() if DNSSEC.size < size <= LARGEST_PAYLOAD.size]:
        roomy = zone.ask(larger, DNSKEY, edns=LARGEST_PAYLOAD, keep_truncated=True)
        delivery.with_room.update(await roomy)
        delivery.lost_with_room.update(server for server in larger if server.address in roomy.too_large)
    return delivery


@check(
    "connectivity05",
    CN05,
    area="connectivity",
    version=2,
    needs=[key_delivery],
    when=is_signed,
    cites="RFC 6891 §6.2.5, RFC 9715 §3",
    reproduce="dig @{address} {domain} DNSKEY +norecurse +dnssec +ignore +bufsize=1232",
)
def keys_get_through(delivery: Delivery) -> Observations:
    """The zone's keys fit in a UDP answer, and no large answer is lost on its way."""
    if not delivery.sizes:
        raise Inapplicable
    for server, size in delivery.sizes.items():
        if server in delivery.lost:
            yield CN05.UDP_LOSS_SIZE_DEPENDENT.at(server, size=size)
        elif size > DNSSEC.size:
            yield CN05.ANSWER_NEEDS_TCP.at(server, size=size)
        else:
            yield CN05.ANSWER_FITS_UDP.at(server)
    # Fragments are as often dropped on our side, unless another server's get through.
    proven = set()
    for server, reply in delivery.with_room.items():
        if reply.authoritative and server not in delivery.lost_with_room:
            yield (CN05.SERVER_CAPS_UDP_ANSWER if reply.tc else CN05.LARGE_ANSWER_DELIVERED_UDP).at(server)
            if not reply.tc:
                proven.add(is_ipv6(server.address))
    unproven = {server for server in delivery.lost_with_room if is_ipv6(server.address) not in proven}
    for server in delivery.lost_with_room - unproven:
        yield CN05.LARGE_ANSWER_NO_UDP_ANSWER.at(server, size=delivery.sizes[server])
    if unproven:
        raise NotMeasured(HostReason.FRAGMENTS_UNPROVEN)
