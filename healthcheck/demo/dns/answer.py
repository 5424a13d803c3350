"""What an honest authoritative server replies (RFC 1034 §4.3.2, RFC 4035 §3.1)."""

from collections.abc import Iterator
from functools import cached_property

import dns.message
import dns.rrset
from dns.flags import AA, DO
from dns.message import Message
from dns.name import Name
from dns.rcode import BADVERS, NXDOMAIN, REFUSED
from dns.rdataclass import IN
from dns.rdatatype import AAAA, ANY, AXFR, CNAME, DS, IXFR, NS, NSEC, SOA, A, RdataType
from dns.rrset import RRset

from healthcheck.demo.dns.denial import Chain
from healthcheck.demo.dns.signing import Signer

Nodes = dict[Name, dict[RdataType, RRset]]
PAYLOAD = 1232
LONGEST_CNAME_CHAIN = 16


def reply_to(query: Message, zone: "Snapshot | None") -> Message:
    reply = dns.message.make_response(query, our_payload=PAYLOAD)
    question = query.question[0]
    if query.ednsflags & DO:
        reply.want_dnssec()
    if query.edns > 0:
        reply.set_rcode(BADVERS)
    elif zone is None or question.rdclass != IN or question.rdtype in (AXFR, IXFR):
        reply.set_rcode(REFUSED)
    else:
        zone.answer(reply, question.name, question.rdtype)
    return reply


class Snapshot:
    """A zone as it stood at one moment, with all that has been worked out from it."""

    def __init__(self, origin: Name, nodes: Nodes, signer: Signer | None) -> None:
        self.origin, self.nodes, self.signer = origin, nodes, signer
        self.replies: dict[bytes, bytes] = {}
        self._signatures: dict[tuple[Name, RdataType], RRset] = {}
        self._names = {ancestor for name in nodes for ancestor in self._path_to(name)} | {origin}

    def answer(self, reply: Message, name: Name, rdtype: RdataType) -> None:
        seen: set[Name] = set()
        while name.is_subdomain(self.origin) and name not in seen and len(seen) < LONGEST_CNAME_CHAIN:
            seen.add(name)
            cut = self._cut_above(name)
            if cut and (cut != name or rdtype != DS):
                self._refer(reply, cut)
                return
            reply.flags |= AA
            alias = self._look_up(reply, name, rdtype)
            if alias is None:
                return
            name = alias

    def _look_up(self, reply: Message, name: Name, rdtype: RdataType) -> Name | None:
        """Gives the name at which the answer goes on, if any."""
        encloser = name
        while encloser not in self._names:
            encloser = encloser.parent()
        source = name if encloser == name else Name((b"*", *encloser.labels))
        node = self.nodes.get(source, {})
        if rdtype == NSEC and node and self.signer and not self.signer.nsec3:
            node = {NSEC: self._chain.proof(source, source)[0], **node}
        found = next(iter(node.values()), None) if rdtype == ANY else node.get(rdtype) or node.get(CNAME)
        if found is None:
            if source not in self._names:
                reply.set_rcode(NXDOMAIN)
            if soa := self.nodes.get(self.origin, {}).get(SOA):
                reply.authority += self._signed(reply, soa)
            self._prove_absence(reply, name, encloser)
            return None
        for rrset in self._signed(reply, found):
            reply.answer.append(dns.rrset.from_rdata_list(name, rrset.ttl, list(rrset)))
        if source != name and self._is_signing(reply):
            reply.authority += self._signed(reply, self._chain.no_closer_match(name, encloser))
        if found.rdtype == NS:
            self._add_addresses(reply, found)
        return found[0].target if found.rdtype == CNAME and rdtype not in (CNAME, ANY) else None

    def _refer(self, reply: Message, cut: Name) -> None:
        node = self.nodes[cut]
        reply.authority.append(node[NS])
        if DS not in node:
            self._prove_absence(reply, cut, cut)
        elif self._is_signing(reply):
            reply.authority += self._signed(reply, node[DS])
        self._add_addresses(reply, node[NS])

    def _add_addresses(self, reply: Message, servers: RRset) -> None:
        for server in servers:
            node = self.nodes.get(server.target, {})
            reply.additional += [node[rdtype] for rdtype in (A, AAAA) if rdtype in node]

    def _prove_absence(self, reply: Message, name: Name, encloser: Name) -> None:
        if self._is_signing(reply):
            for link in self._chain.proof(name, encloser):
                reply.authority += self._signed(reply, link)

    def _is_signing(self, reply: Message) -> bool:
        return bool(self.signer and reply.ednsflags & DO)

    def _signed(self, reply: Message, rrset: RRset) -> list[RRset]:
        if not (self.signer and self._is_signing(reply)):
            return [rrset]
        key = rrset.name, rrset.rdtype
        if key not in self._signatures:
            self._signatures[key] = self.signer.sign(rrset, self.origin)
        return [rrset, self._signatures[key]]

    def _path_to(self, name: Name) -> Iterator[Name]:
        """From just below the apex down to the name."""
        return (name.split(depth)[1] for depth in range(len(self.origin) + 1, len(name) + 1))

    def _cut_above(self, name: Name) -> Name | None:
        return next((step for step in self._path_to(name) if NS in self.nodes.get(step, ())), None)

    @cached_property
    def _chain(self) -> Chain:
        assert self.signer
        types = {}
        for name in self._names:
            held, cut = set(self.nodes.get(name, ())), self._cut_above(name)
            if cut in (None, name):
                types[name] = held & {NS, DS} if cut else held
        soa = self.nodes[self.origin][SOA]
        return Chain(self.origin, types, self.signer, min(soa.ttl, soa[0].minimum))
