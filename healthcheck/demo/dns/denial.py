"""The NSEC or NSEC3 records with which a signed zone proves that something is absent."""

from bisect import bisect_right

import dns.dnssec
import dns.name
import dns.rrset
from dns.name import Name
from dns.rdatatype import DS, NS, SOA, RdataType
from dns.rrset import RRset

from healthcheck.demo.dns.signing import Signer


class Chain:
    """`types` has every name that the zone is authoritative for, the empty non-terminals included."""

    def __init__(self, origin: Name, types: dict[Name, set[RdataType]], signer: Signer, ttl: int) -> None:
        self._origin, self._signer, self._ttl = origin, signer, ttl
        self._types = {self._owner(name): held for name, held in types.items() if held or signer.nsec3}
        self._owners = sorted(self._types)

    def proof(self, name: Name, encloser: Name) -> list[RRset]:
        """What the name holds, if it is its own closest encloser. Or else that it does not exist."""
        if name == encloser:
            return [self._link(name)]
        wildcard = Name((b"*", *encloser.labels))
        names = [encloser, wildcard] if self._signer.nsec3 else [wildcard]
        links = [self.no_closer_match(name, encloser), *map(self._link, names)]
        return list({link.name: link for link in links}.values())

    def no_closer_match(self, name: Name, encloser: Name) -> RRset:
        return self._link(name.split(len(encloser) + 1)[1])

    def _owner(self, name: Name) -> Name:
        if not self._signer.nsec3:
            return name
        hashed = dns.dnssec.nsec3_hash(name, self._signer.salt, self._signer.iterations, 1)
        return dns.name.from_text(hashed.lower(), self._origin)

    def _link(self, name: Name) -> RRset:
        """The record that matches or covers the name."""
        after = bisect_right(self._owners, self._owner(name))
        owner, following = self._owners[after - 1], self._owners[after % len(self._owners)]
        held = self._types[owner]
        types = " ".join(map(RdataType.to_text, held))
        if not self._signer.nsec3:
            return dns.rrset.from_text(owner, self._ttl, "IN", "NSEC", f"{following} {types} RRSIG NSEC")
        is_signed = held and (NS not in held or SOA in held or DS in held)
        data = (
            f"{nsec3_parameters(self._signer)} {following[0].decode()} {types} {'RRSIG' if is_signed else ''}"
        )
        return dns.rrset.from_text(owner, self._ttl, "IN", "NSEC3", data)


def nsec3_parameters(signer: Signer) -> str:
    return f"1 0 {signer.iterations} {signer.salt.hex() or '-'}"
