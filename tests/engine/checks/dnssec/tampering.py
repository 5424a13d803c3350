"""Ways to damage a signed zone, or its replies."""

import base64

import dns.rdata
import dns.rrset
from dns.rdatatype import RRSIG, SOA, RdataType

from healthcheck.demo.dns import Key, Signer
from healthcheck.demo.dns import behaviours as b
from healthcheck.demo.dns.zone import parse
from tests.engine.checks.scenes import DOMAIN, editing

DAY = 86400
KSK, ZSK, OTHER = Key(), Key(flags=256), Key()
NO_ZONE_KEY = Key(flags=1)


def signed(tree, keys=(KSK, ZSK), records="", domain=DOMAIN, **options):
    return tree.zone(domain, records, sign=Signer(list(keys), **options))


def dnskey(algorithm, key=b"\1" * 64, flags=256, rdtype="DNSKEY"):
    return f"@ {rdtype} {flags} 3 {algorithm} {base64.b64encode(key).decode()}\n"


def rsa_key(bits, exponent=b"\1\0\1"):
    return bytes([len(exponent)]) + exponent + b"\xff" * (bits // 8)


def signatures(covered, change):
    """A behaviour that puts what `change` makes of each signature on a type in its place."""

    def edit(reply):
        for section in reply.answer, reply.authority:
            for old in [r for r in section if r.rdtype == RRSIG and r.covers == RdataType.make(covered)]:
                section.remove(old)
                if new := [made for signature in old for made in change(signature)]:
                    section.append(dns.rrset.from_rdata_list(old.name, old.ttl, new))

    return editing(edit)


def altered(covered, **fields):
    return signatures(covered, lambda signature: [signature.replace(**fields)])


def spare(covered, **fields):
    return signatures(covered, lambda signature: [signature.replace(**fields), signature])


def signing_on_line(query, reply):
    """As Route 53 does: no answer to an NSEC query, and denials that list few types."""
    if query.type in ("NSEC", "NSEC3PARAM") and query.zone:
        zone = query.zone.snapshot()
        records = zone.nodes[zone.origin][SOA], *parse(f"{zone.origin} NSEC \\000.{zone.origin} RRSIG NSEC")
        reply.answer = []
        reply.authority = [part for each in records for part in (each, zone.signer.sign(each, zone.origin))]
    return reply


def forged(covered):
    return signatures(covered, lambda signature: [signature.replace(signature=signature.signature[::-1])])


def stripped(covered):
    return signatures(covered, lambda _: [])


def without(rdtype):
    """A behaviour that leaves out the records of a type."""

    def edit(reply):
        for section in reply.answer, reply.authority:
            section[:] = [rrset for rrset in section if rrset.rdtype != RdataType.make(rdtype)]

    return editing(edit)


def denying(rdtype, owner=None, **fields):
    """A behaviour that changes the records of a type in the authority section."""

    def edit(reply):
        for at, old in enumerate(reply.authority):
            if old.rdtype == RdataType.make(rdtype):
                reply.authority[at] = dns.rrset.from_rdata(
                    owner or old.name, old.ttl, old[0].replace(**fields)
                )

    return editing(edit)


def also_denying(records):
    return editing(lambda reply: reply.authority and reply.authority.extend(parse(records)))


def answering(rdtype, records=""):
    return b.when(rdtype, b.answers(records))


def failing(rdtype, rcode="SERVFAIL"):
    return b.when(rdtype, b.rcode(rcode, authoritative=True))
