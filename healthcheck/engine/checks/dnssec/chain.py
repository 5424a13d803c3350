"""dnssec02: the link from the parent's DS to the zone's keys."""

from collections.abc import Generator

from healthcheck.engine.checks.causes.dnssec import (
    BOGUS,
    IDLE_KEY,
    SPARE_DS,
    UNVERIFIED_ALGORITHM,
    WEAK_DS,
    WEAK_KEYS,
    WRONG_DS,
)
from healthcheck.engine.checks.dnssec.common import (
    DIG_DNSKEY,
    algorithm_args,
    require_keys,
)
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observation, Observations, Tags, error, notice, warning
from healthcheck.engine.dns.facts.dnssec.replies import (
    DsSet,
    KeyReply,
    Keys,
    ds_set,
    is_dnssec_reply,
    is_signed,
    keys,
)
from healthcheck.engine.dns.wire.dnssec import ENTRY_POINT, ZONE_KEY, Verdict
from healthcheck.engine.dns.wire.keyring import SUPPORTED_ALGORITHMS, usable_ds
from healthcheck.engine.dns.wire.records import Dnskey, Ds


class DS02(Tags, prefix="DS02_", cause=WRONG_DS):
    NO_DNSKEY_FOR_DS = warning(
        "A DS points to key {keytag}, which is missing at {ns_ip_list}.",
        title="A DS points to a missing key",
        cause=SPARE_DS,
    )
    NO_MATCH_DS_DNSKEY = error(
        "The DS for key {keytag} has another algorithm or digest than the key at {ns_ip_list}.",
        title="A DS does not match the key that it points to",
    )
    DNSKEY_NOT_FOR_ZONE_SIGNING = error(
        "A DS points to key {keytag}, which lacks the zone flag at {ns_ip_list}.",
        title="A DS points to a key without the zone flag",
    )
    NO_USABLE_DS = warning(
        "Every DS has an algorithm or digest that resolvers do not know, so they take the zone for unsigned.",
        title="No DS is of a kind that resolvers know",
        cause=WEAK_DS,
    )
    DNSKEY_NOT_SEP = notice(
        "A DS points to key {keytag}, which lacks the SEP flag at {ns_ip_list}.",
        title="A DS points to a key without the SEP flag",
        cause=WEAK_KEYS,
        remedy="Point the DS at a key-signing key (flags 257).",
    )
    NO_VALID_DNSKEY_FOR_ANY_DS = error(
        "No DS points to a usable key at {ns_ip_list}.", title="No DS points to a usable key"
    )
    NO_MATCHING_DNSKEY_RRSIG = warning(
        "A DS points to key {keytag}, which has not validly signed the keys at {ns_ip_list}.",
        title="A DS points to a key that has not signed the keys",
        cause=IDLE_KEY,
    )
    RRSIG_NOT_VALID_BY_DNSKEY = error(
        "The signature of key {keytag} on the keys at {ns_ip_list} does not validate.",
        title="The signature that a DS leads to does not validate",
        cause=BOGUS,
    )
    DNSKEY_NOT_SIGNED_BY_ANY_DS = error(
        "No key that a DS points to has validly signed the keys at {ns_ip_list}.",
        title="No key with a DS has validly signed the keys",
        cause=BOGUS,
    )
    ALGO_NOT_SUPPORTED_BY_ZM = notice(
        "Key {keytag} at {ns_ip_list} has algorithm {algo_num} ({algo_mnemo}), which we cannot verify.",
        title="A DS points to a key whose algorithm we cannot verify",
        cause=UNVERIFIED_ALGORITHM,
    )


@check(
    "dnssec02",
    DS02,
    area="dnssec",
    version=1,
    needs=[ds_set, keys],
    when=is_signed,
    cites="RFC 4035 §5.2",
    reproduce=DIG_DNSKEY,
)
def ds_matches_key(above: DsSet, found: Keys) -> Observations:
    """A DS points to a key that has signed the zone's keys."""
    above.require_answer()
    usable = {ds.rdata: ds for each in above.replies if is_dnssec_reply(each.reply) for ds in each.records}
    records = above.records if above.given else list(usable.values())
    if not records:
        raise Inapplicable
    require_keys(found)
    if not usable_ds(records):
        yield DS02.NO_USABLE_DS()
        return
    # Resolvers pass over a DS of an algorithm that they do not know, so it cannot be wrong for a key.
    named = {(tag, key.algorithm) for group in found.holders for tag, key in group.ring.keys}
    records = [
        ds for ds in records if ds.algorithm in SUPPORTED_ALGORITHMS or (ds.key_tag, ds.algorithm) in named
    ]
    unmatched, unsigned, untried = [], [], False
    for group in found.holders:
        if is_dnssec_reply(group.reply):
            entries = yield from _entry_keys(group, records)
            verdicts = yield from _entry_signatures(group, entries)
            untried |= Verdict.UNTRIED in verdicts
            if not entries:
                unmatched += group.servers
            elif min(verdicts) > Verdict.UNSUPPORTED:  # step 16 would also blame what we cannot verify
                unsigned += group.servers
    if unmatched:
        yield DS02.NO_VALID_DNSKEY_FOR_ANY_DS.among(unmatched)
    elif unsigned:
        yield DS02.DNSKEY_NOT_SIGNED_BY_ANY_DS.among(unsigned)
    if untried:
        Verdict.UNTRIED.require_measured()


def _entry_keys(group: KeyReply, records: list[Ds]) -> Generator[Observation, None, dict[Dnskey, int]]:
    """Returns the zone keys that the DS records name, with their tags. A wrong digest does not drop one."""
    entries, servers = {}, group.servers
    for ds in records:
        if ds.key_tag not in group.ring.by_tag:
            yield DS02.NO_DNSKEY_FOR_DS.among(servers, keytag=ds.key_tag)
            continue
        if not (key := group.ring.key_for(ds)):
            yield DS02.NO_MATCH_DS_DNSKEY.among(servers, keytag=ds.key_tag)
            key = group.ring.by_tag[ds.key_tag][0]
        if not key.flags & ZONE_KEY:
            yield DS02.DNSKEY_NOT_FOR_ZONE_SIGNING.among(servers, keytag=ds.key_tag)
            continue
        if not key.flags & ENTRY_POINT:
            yield DS02.DNSKEY_NOT_SEP.among(servers, keytag=ds.key_tag)
        entries[key] = ds.key_tag
    return entries


def _entry_signatures(
    group: KeyReply, entries: dict[Dnskey, int]
) -> Generator[Observation, None, set[Verdict]]:
    signed, servers = group.rrset, group.servers
    by_key = {key: group.ring.best(signed, signed.by_tag.get(tag, ()), key) for key, tag in entries.items()}
    verdicts = set(by_key.values())
    for key, verdict in by_key.items():
        keytag = entries[key]
        if verdict is Verdict.MISSING or (verdict > Verdict.UNSUPPORTED and Verdict.VALID in verdicts):
            yield DS02.NO_MATCHING_DNSKEY_RRSIG.among(servers, keytag=keytag)
        elif verdict is Verdict.UNSUPPORTED:
            yield DS02.ALGO_NOT_SUPPORTED_BY_ZM.among(servers, keytag=keytag, **algorithm_args(key.algorithm))
        elif verdict > Verdict.UNSUPPORTED:
            yield DS02.RRSIG_NOT_VALID_BY_DNSKEY.among(servers, keytag=keytag)
    return verdicts
