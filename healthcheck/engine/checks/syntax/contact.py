"""The contact address that the SOA record's RNAME gives."""

import re

from healthcheck.engine.checks.causes.zone import SOA_CONTACT
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observation, Observations, Tags, debug, info, warning
from healthcheck.engine.checks.zone.apex import OfSoa, Soas, first_soa
from healthcheck.engine.checks.zone.primary import LOCALHOST_ADDRESSES
from healthcheck.engine.dns.facts.hosts import MOST_NAMES
from healthcheck.engine.dns.facts.lookups import lookup, lookup_each
from healthcheck.engine.dns.facts.parent import by_reply
from healthcheck.engine.dns.facts.servers import soa_records, soa_replies
from healthcheck.engine.dns.facts.zone import Replies, Zone
from healthcheck.engine.dns.resolve.resolver import Answer
from healthcheck.engine.dns.wire.labels import label_bytes
from healthcheck.engine.dns.wire.records import AAAA, MX, SOA, A, Address
from healthcheck.engine.dns.wire.reply import NOERROR
from healthcheck.names import ROOT

DIG_CONTACT = "dig @{address} {domain} SOA +norecurse +short; dig {subject} MX {subject} A"
_ATOM = r"[a-z0-9!#$%&'*+/=?^_`{|}~-]+"
_DOT_ATOM = rf"{_ATOM}(?:\.{_ATOM})*"
_QUOTED = r'"(?:[ !#-\[\]-~]|\\[ -~])*"'
_is_mail_address = re.compile(rf"(?:{_DOT_ATOM}|{_QUOTED})@{_DOT_ATOM}").fullmatch

MailHosts = dict[str, list[Answer[Address]]]  # the A and AAAA answers of each


def _as_mail_address(rname: str) -> str:
    mailbox, _, domain = rname.partition(".")
    return f"{label_bytes(mailbox).decode(errors='backslashreplace')}@{domain}"


class AtSign(OfSoa):
    RNAME_NO_AT_SIGN = info("The SOA contact {rname} has no @.")
    RNAME_MISUSED_AT_SIGN = warning(
        "The SOA contact {rname} has an @ in it.", title="The SOA contact has an @ in it", cause=SOA_CONTACT
    )


@check("syntax05", AtSign, area="syntax", version=1, needs=[soa_records], cites="RFC 1035 §8, RFC 1912 §2.2")
def no_at_sign(soas: Soas) -> Observations:
    """The contact in the SOA record is written with a dot for its @."""
    rname = (yield from first_soa(AtSign, soas)).rname
    yield (AtSign.RNAME_MISUSED_AT_SIGN if "@" in rname else AtSign.RNAME_NO_AT_SIGN)(rname=rname)


class Mailbox(Tags, cause=SOA_CONTACT):
    NO_RESPONSE = debug("{ns} does not answer.")
    NO_RESPONSE_SOA_QUERY = debug("{ns} gives no SOA record.")
    RNAME_RFC822_VALID = info("The SOA contact {rname} can receive mail.")
    RNAME_RFC822_INVALID = warning(
        "The SOA contact {rname} is not a mail address.", title="The SOA contact is not a mail address"
    )
    # The specification's level. Zonemaster's profile lowers it to NOTICE.
    RNAME_MAIL_DOMAIN_INVALID = warning(
        "Mail to the SOA contact has nowhere to go ({domain}).",
        title="Mail to the SOA contact has nowhere to go",
        command=DIG_CONTACT,
    )
    RNAME_MAIL_DOMAIN_LOCALHOST = warning(
        "Mail to the SOA contact goes to localhost ({domain} is {localhost}).",
        title="Mail to the SOA contact goes to localhost",
        command=DIG_CONTACT,
    )
    RNAME_MAIL_ILLEGAL_CNAME = warning(
        "Mail to the SOA contact goes to an alias ({domain}).",
        title="Mail to the SOA contact goes to an alias",
        command=DIG_CONTACT,
    )


async def contacts(zone: Zone) -> dict[str, MailHosts | None]:
    """Each address that a server gives, with the hosts that its mail goes to. None if it is malformed."""
    replies = set((await zone.get(soa_replies)).values())
    addresses = {_as_mail_address(soa.rname) for reply in replies for soa in reply.answer.of(SOA)[:1]}
    return {
        address: await _mail_hosts(zone, address.rpartition("@")[2]) if _is_mail_address(address) else None
        for address in sorted(addresses)
    }


async def _mail_hosts(zone: Zone, domain: str) -> MailHosts:
    exchangers = await lookup(zone, domain, MX)
    hosts = sorted({mx.exchange for mx in exchangers.records})[:MOST_NAMES] or [domain]
    if exchangers.rcode != NOERROR or hosts == [ROOT]:
        return {domain: []}
    v4, v6 = await lookup_each(zone, hosts, A), await lookup_each(zone, hosts, AAAA)
    return {host: [v4[host], v6[host]] for host in hosts if host in v4 and host in v6}


def _undeliverable(host: str, answers: list[Answer[Address]]) -> list[Observation]:
    addresses = [record.address for answer in answers if not answer.aliases for record in answer.records]
    faults = [
        Mailbox.RNAME_MAIL_DOMAIN_LOCALHOST(domain=host, localhost=address)
        for address in addresses
        if address in LOCALHOST_ADDRESSES
    ]
    if faults or not addresses:
        faults.append(Mailbox.RNAME_MAIL_DOMAIN_INVALID(domain=host))
    if any(answer.aliases for answer in answers):
        faults.append(Mailbox.RNAME_MAIL_ILLEGAL_CNAME(domain=host))
    return faults


@check(
    "syntax06",
    Mailbox,
    area="syntax",
    version=1,
    needs=[soa_replies, contacts],
    cites="RFC 1912 §2.2, RFC 5322 §3.4.1",
)
def contact_is_mailbox(replies: Replies, found: dict[str, MailHosts | None]) -> Observations:
    """The contact in the SOA record is a mail address to which mail can be delivered."""
    for reply, servers in by_reply(replies).items():
        if not reply.answer.of(SOA):
            yield (Mailbox.NO_RESPONSE_SOA_QUERY if reply.received else Mailbox.NO_RESPONSE).among(servers)
    if not found:
        raise Inapplicable
    for address, hosts in found.items():
        if hosts is None:
            yield Mailbox.RNAME_RFC822_INVALID(rname=address)
        else:
            faults = [fault for host, answers in hosts.items() for fault in _undeliverable(host, answers)]
            yield from faults or [Mailbox.RNAME_RFC822_VALID(rname=address)]
