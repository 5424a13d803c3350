"""A zone's records, which may change while they are served."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import dns.name
import dns.rrset
import dns.zonefile
from dns.name import Name
from dns.rdatatype import RdataType
from dns.rrset import RRset

from healthcheck.demo.dns.answer import Nodes, Snapshot
from healthcheck.demo.dns.denial import nsec3_parameters
from healthcheck.demo.dns.signing import Signer

DEFAULT_TTL = 3600


def parse(text: str, origin: Name | None = None) -> list[RRset]:
    """Master-file lines, each with its owner. TTL and class may be left out, and indentation is ignored."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if origin is None:  # names are absolute, but dnspython takes an SOA only at the origin
        return [rrset for line in lines for rrset in parse(line, dns.name.from_text(line.split()[0]))]
    return dns.zonefile.read_rrsets(
        "\n".join(lines), rdclass=None, default_ttl=DEFAULT_TTL, origin=origin, relativize=False
    )


class Zone:
    def __init__(self, name: str) -> None:
        self.name = name
        self.origin = dns.name.from_text(name)
        self.signer: Signer | None = None
        self._nodes: Nodes = {}
        self._snapshot: Snapshot | None = None
        self._lock = threading.RLock()

    def add(self, text: str) -> None:
        with self._changing():
            for rrset in parse(text, self.origin):
                node = self._nodes.get(rrset.name, {})
                merged = dns.rrset.from_rdata_list(
                    rrset.name, rrset.ttl, [*node.get(rrset.rdtype, ()), *rrset]
                )
                self._nodes[rrset.name] = {**node, rrset.rdtype: merged}

    def replace(self, text: str) -> None:
        """Add records in place of those with the same owner and type."""
        with self._changing():
            for rrset in parse(text, self.origin):
                self._nodes[rrset.name] = {**self._nodes.get(rrset.name, {}), rrset.rdtype: rrset}

    def remove(self, owner: str, rdtype: str | None = None) -> None:
        name = dns.name.from_text(owner, self.origin)
        with self._changing():
            node = self._nodes.pop(name, {})
            if kept := {
                held: rrset for held, rrset in node.items() if rdtype and held != RdataType.make(rdtype)
            }:
                self._nodes[name] = kept

    def sign(self, signer: Signer | None) -> None:
        """Publish the signer's keys, and sign all answers with them. The parent's DS stays as it is."""
        with self._changing():
            self.signer = signer
            self.remove("@", "DNSKEY")
            self.remove("@", "NSEC3PARAM")
            if signer:
                self.add("\n".join(f"@ DNSKEY {key.dnskey}" for key in signer.keys))
                if signer.nsec3:
                    self.add(f"@ 0 NSEC3PARAM {nsec3_parameters(signer)}")

    def copy(self) -> "Zone":
        twin = Zone(self.name)
        twin.signer, twin._nodes = self.signer, dict(self._nodes)
        return twin

    def snapshot(self) -> Snapshot:
        with self._lock:
            if self._snapshot is None:
                self._snapshot = Snapshot(self.origin, dict(self._nodes), self.signer)
            return self._snapshot

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Snapshots share nodes, so a change replaces a node and never edits it."""
        with self._lock:
            self._snapshot = None
            yield
