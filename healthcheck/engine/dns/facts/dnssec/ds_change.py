"""The verdict that a parent should give on a zone's CDS and CDNSKEY records (RFC 7344, 8078 and 9615)."""

from typing import NamedTuple

from healthcheck.engine.dns.facts.dnssec.chain import trust_at
from healthcheck.engine.dns.facts.dnssec.replies import Pair, cds_and_cdnskey, ds_set, is_signed
from healthcheck.engine.dns.facts.dnssec.signals import Request, Signal, signals
from healthcheck.engine.dns.facts.servers import all_servers
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.wire.dnssec import DELETE, ds_of, ds_text, rrset
from healthcheck.engine.dns.wire.keyring import SHA1_DIGEST, Keyring, same_keys, usable_ds
from healthcheck.engine.dns.wire.query import DNSSEC
from healthcheck.engine.dns.wire.records import CDNSKEY, CDS, DNSKEY, SOA, Ds
from healthcheck.engine.dns.wire.reply import Reply
from healthcheck.errors import NotMeasured
from healthcheck.model.dns import DsChange, DsRefusal
from healthcheck.model.reason import DnsReason
from healthcheck.names import ROOT

DELETION = Request(frozenset([bytes(5)]), frozenset([b"\0\0\3\0\0"]))  # RFC 8078 §4, with its erratum
MOST_REQUESTED = 16  # DS records


class _View(NamedTuple):
    """The keys and replies of one or more servers."""

    ring: Keyring
    dnskey: Reply
    soa: Reply
    cds: Reply
    cdnskey: Reply


class _Refused(Exception):
    """Its text is the reason."""


async def ds_change(zone: Zone) -> DsChange | None:
    """None unless some server asks for something other than the parent has."""
    above = await zone.get(ds_set)
    if above.root or not await zone.get(is_signed):
        return None
    asking = [pair for pair in await zone.get(cds_and_cdnskey) if _asks_for_change(pair, above.records)]
    if not asking:
        return None
    pair = min(asking, key=lambda pair: min(pair.servers))
    wanted = [ds for ds in _requested(pair) if ds.algorithm != DELETE]
    change = DsChange("refuse", tuple(sorted(map(ds_text, wanted))[:MOST_REQUESTED]))
    try:
        if not (above.given or any(each.reply.authoritative for each in above.replies)):
            raise NotMeasured(above.gap or DnsReason.LOOKUP_FAILED(type="DS"))
        views, skipped = await _agreeing_views(zone, pair)
        authenticated = await _is_authenticated(zone, views, above.records)
        change.authenticated = authenticated and not skipped
        if wanted:
            _require_continuity(zone.name, views, wanted)
        if skipped:
            raise NotMeasured(skipped)
        change.action = "delete" if not wanted else "replace" if above.records else "add"
    except _Refused as refusal:
        change.reason = str(refusal)
    except NotMeasured as gap:
        change.action, change.reason = "unmeasured", DsRefusal.NOT_MEASURED(reason=gap)
    return change


def _requested(pair: Pair) -> list[Ds]:
    name = pair.keys.ring.zone
    return pair.first.answer.of(CDS, name) or [ds_of(key) for key in pair.second.answer.of(CDNSKEY, name)]


def _asks_for_change(pair: Pair, present: list[Ds]) -> bool:
    """CDNSKEY records leave the digest type to the parent, so their keys are compared with its DS."""
    wanted, ring = _requested(pair), pair.keys.ring
    if all(ds.algorithm == DELETE for ds in wanted):
        return bool(wanted and present)
    if pair.first.answer.of(CDS, ring.zone):
        return {ds.rdata for ds in wanted} != {ds.rdata for ds in present}
    return not same_keys(present, pair.second.answer.of(CDNSKEY, ring.zone), ring)


async def _agreeing_views(zone: Zone, asking: Pair) -> tuple[set[_View], str | None]:
    """What the servers say, and why any were not asked. Raises _Refused unless all make one sound request."""
    known, name, verifier = (await zone.get(all_servers)).whole(), zone.name, asking.keys.ring.verifier
    asked = [zone.ask(known.servers, rtype, edns=DNSSEC) for rtype in (DNSKEY, SOA, CDS, CDNSKEY)]
    replies = [await each for each in asked]
    reached = set(known.servers).intersection(*replies)
    sent = {tuple(each[server] for each in replies) for server in reached}
    if not (all(known.hosts.values()) and all(reply.authoritative for each in sent for reply in each)):
        raise _Refused(DsRefusal.UNANSWERED)
    views = {_View(Keyring(name, each[0].answer.of(DNSKEY, name), verifier), *each) for each in sent}
    request = Request.of(name, asking.first, asking.second)
    if any(Request.of(name, view.cds, view.cdnskey) != request for view in views):
        raise _Refused(DsRefusal.SERVERS_DIFFER)
    cds, cdnskeys = asking.first.answer.of(CDS, name), asking.second.answer.of(CDNSKEY, name)
    if cds and cdnskeys and not same_keys(cds, cdnskeys, asking.keys.ring):
        raise _Refused(DsRefusal.TYPES_DIFFER)
    if any(ds.algorithm == DELETE for ds in _requested(asking)) and not (
        request.cds <= DELETION.cds and request.cdnskey <= DELETION.cdnskey
    ):
        raise _Refused(DsRefusal.BAD_DELETE)
    return views, next(filter(None, (each.skipped for each in asked)), None)


async def _is_authenticated(zone: Zone, views: set[_View], present: list[Ds]) -> bool:
    """By the present DS (RFC 7344 §4.1), or else by signals. Raises _Refused for a false request."""
    for view in views:
        ring = view.ring
        requests = [rrset(view.cds.answer, CDS, zone.name), rrset(view.cdnskey.answer, CDNSKEY, zone.name)]
        requests = [records for records in requests if records.rdatas]
        if present:
            signed = [rrset(view.dnskey.answer, DNSKEY, zone.name), *requests]
            if not all(ring.validate_keys(records, present).holds() for records in signed):
                raise _Refused(DsRefusal.UNTRUSTED)
        elif not all(ring.validate(records).holds() for records in requests):
            raise _Refused(DsRefusal.UNSIGNED)
    if present:
        return True
    seen = set((await zone.get(signals) or {}).values())
    if seen & {Signal.BOGUS, Signal.MISMATCH}:
        raise _Refused(DsRefusal.BAD_SIGNAL)
    return seen == {Signal.VALID} and (await trust_at(zone, ROOT)).anchored


def _require_continuity(name: str, views: set[_View], wanted: list[Ds]) -> None:
    """Each algorithm in the new DS set leads to the keys at every server (RFC 4035 §2.2, RFC 7344 §4.1)."""
    usable = [ds for ds in usable_ds(wanted) if ds.digest_type != SHA1_DIGEST]
    if not usable or len(wanted) > MOST_REQUESTED:
        raise _Refused(DsRefusal.UNUSABLE)
    for view in views:
        dnskeys = rrset(view.dnskey.answer, DNSKEY, name)
        for algorithm in {ds.algorithm for ds in wanted}:
            if not view.ring.validate_keys(
                dnskeys, [ds for ds in usable if ds.algorithm == algorithm]
            ).holds():
                raise _Refused(DsRefusal.WOULD_BREAK)
        if not view.ring.validate(rrset(view.soa.answer, SOA, name)).holds():
            raise _Refused(DsRefusal.WOULD_BREAK)
