"""dnssec01, dnssec05 and dnssec14: the algorithms and sizes of digests and keys."""

from healthcheck.engine.checks.causes.delegation import BROKEN_PARENT
from healthcheck.engine.checks.causes.dnssec import (
    MISSING_SIGNATURES,
    NO_DS,
    UNSIGNED,
    UNSIGNED_SERVER,
    WEAK_DS,
    WEAK_KEYS,
)
from healthcheck.engine.checks.causes.servers import FAILED_QUERIES
from healthcheck.engine.checks.dnssec.common import (
    DIG_DNSKEY,
    DIG_DS,
    algorithm_args,
    require_keys,
)
from healthcheck.engine.checks.registry import Inapplicable, check
from healthcheck.engine.checks.tags import Observations, Tags, debug, error, info, notice, warning
from healthcheck.engine.dns.facts.dnssec.replies import (
    DsSet,
    Keys,
    ds_set,
    is_dnssec_reply,
    is_signed,
    keys,
)
from healthcheck.engine.dns.facts.zone import Server
from healthcheck.engine.dns.wire.dnssec import MOST_EXPONENT_BITS, rsa_numbers
from healthcheck.engine.dns.wire.records import Ds

SHA256 = 2
MOST_KEYS_A_TAG = 2  # two can meet by chance


class DS01(Tags, prefix="DS01_", cause=WEAK_DS):
    DS_ALGO_OK = info("The DS for key {keytag} at {ns_list} has digest type {ds_algo_num} ({ds_algo_descr}).")
    DS_ALGO_DEPRECATED = error(
        "The DS for key {keytag} at {ns_list} has the retired digest type {ds_algo_num} ({ds_algo_descr}).",
        title="A DS has a retired digest type",
    )
    DS_ALGO_NOT_DS = error(
        "The DS for key {keytag} at {ns_list} has digest type {ds_algo_num} ({ds_algo_descr}), "
        "which no DS may have.",
        title="A DS has a digest type that no DS may have",
    )
    DS_ALGO_PRIVATE = error(
        "The DS for key {keytag} at {ns_list} has the private digest type {ds_algo_num}.",
        title="A DS has a private digest type",
    )
    DS_ALGO_RESERVED = error(
        "The DS for key {keytag} at {ns_list} has the reserved digest type {ds_algo_num}.",
        title="A DS has a reserved digest type",
    )
    DS_ALGO_UNASSIGNED = error(
        "The DS for key {keytag} at {ns_list} has the unknown digest type {ds_algo_num}.",
        title="A DS has an unknown digest type",
    )
    DS_ALGO_2_MISSING = notice(
        "Key {keytag} has no SHA-256 DS at {ns_list}.", title="A key has no SHA-256 DS"
    )
    NO_RESPONSE = warning(
        "None of the parent's servers gives a usable reply to the DS query: {ns_list}.",
        title="The parent's servers do not answer the DS query",
        cause=BROKEN_PARENT,
    )
    PARENT_SERVER_NO_DS = error(
        "The DS that the parent's other servers have is missing at {ns_list}.",
        title="One of the parent's servers lacks the DS",
        cause=BROKEN_PARENT,
    )
    PARENT_ZONE_NO_DS = notice(
        "The parent has no DS at {ns_list}.", title="The parent has no DS", cause=NO_DS, blames=False
    )
    ROOT_N_NO_UNDEL_DS = info("The root has no parent, and no DS was given.")
    UNDEL_N_NO_UNDEL_DS = info("The test is undelegated, and no DS was given.")


DIGEST_NAMES = {
    0: "Reserved",
    1: "SHA-1",
    2: "SHA-256",
    3: "GOST R 34.11-94",
    4: "SHA-384",
    5: "GOST R 34.11-2012",
    6: "SM3",
}
DIGEST_TAGS = {
    number: tag
    for tag, numbers in [
        (DS01.DS_ALGO_NOT_DS, [0]),
        (DS01.DS_ALGO_DEPRECATED, [1, 3]),
        (DS01.DS_ALGO_OK, [2, 4, 5, 6]),
        (DS01.DS_ALGO_RESERVED, list(range(128, 253))),
        (DS01.DS_ALGO_PRIVATE, [253, 254]),
    ]
    for number in numbers
}


@check(
    "dnssec01",
    DS01,
    area="dnssec",
    version=1,
    needs=[ds_set],
    when=is_signed,
    cites="RFC 9904 §4",
    reproduce=DIG_DS,
)
def digest_types(above: DsSet) -> Observations:
    """The DS records use digest types that are fit for use, SHA-256 among them."""
    above.require_answer()
    if above.given:
        yield from _digests(above.records, [], ns_list="-")
    elif above.root:
        yield DS01.ROOT_N_NO_UNDEL_DS()
    elif above.undelegated:
        yield DS01.UNDEL_N_NO_UNDEL_DS()
    elif not above.replies:
        raise Inapplicable
    usable = [each for each in above.replies if is_dnssec_reply(each.reply)]
    lacking = DS01.PARENT_SERVER_NO_DS if any(each.records for each in usable) else DS01.PARENT_ZONE_NO_DS
    for servers, _, records in usable:
        yield from _digests(records, servers) if records else [lacking.among(servers)]
    if not usable:
        yield from (DS01.NO_RESPONSE.among(each.servers) for each in above.replies)


def _digests(records: list[Ds], servers: list[Server], **source: str) -> Observations:
    with_sha256 = {ds.key_tag for ds in records if ds.digest_type == SHA256}
    for ds in records:
        named = {"ds_algo_descr": DIGEST_NAMES[ds.digest_type]} if ds.digest_type in DIGEST_NAMES else {}
        tag = DIGEST_TAGS.get(ds.digest_type, DS01.DS_ALGO_UNASSIGNED)
        yield tag.among(servers, **source, keytag=ds.key_tag, ds_algo_num=ds.digest_type, **named)
        if ds.key_tag not in with_sha256:
            yield DS01.DS_ALGO_2_MISSING.among(servers, **source, keytag=ds.key_tag)


class DS05(Tags, prefix="DS05_", cause=WEAK_KEYS):
    ALGO_OK = info("Key {keytag} at {ns_list} has algorithm {algo_num} ({algo_descr}).")
    ALGO_DEPRECATED = error(
        "Key {keytag} at {ns_list} has the retired algorithm {algo_num} ({algo_descr}).",
        title="A key has a retired algorithm",
    )
    ALGO_NOT_RECOMMENDED = warning(
        "Key {keytag} at {ns_list} has algorithm {algo_num} ({algo_descr}), which is advised against.",
        title="A key has an algorithm that is advised against",
    )
    ALGO_NOT_ZONE_SIGN = error(
        "Key {keytag} at {ns_list} has algorithm {algo_num} ({algo_descr}), which cannot sign zones.",
        title="A key has an algorithm that cannot sign zones",
    )
    ALGO_PRIVATE = error(
        "Key {keytag} at {ns_list} has the private algorithm {algo_num}.",
        title="A key has a private algorithm",
    )
    ALGO_RESERVED = error(
        "Key {keytag} at {ns_list} has the reserved algorithm {algo_num}.",
        title="A key has a reserved algorithm",
    )
    ALGO_UNASSIGNED = error(
        "Key {keytag} at {ns_list} has the unknown algorithm {algo_num}.",
        title="A key has an unknown algorithm",
    )
    KEY_TAG_COLLISION = warning(
        "{count} keys at {ns_list} share the tag {keytag}, and resolvers try only a few.",
        "Remove or replace keys until each has a tag of its own.",
        title="Several keys share a key tag",
    )
    NO_RESPONSE = warning(
        "No server gives a usable reply to the DNSKEY query: {ns_list}.",
        title="No name server answers the DNSKEY query",
        cause=FAILED_QUERIES,
    )
    SERVER_NO_DNSSEC = error(
        "The keys that other servers have are missing at {ns_list}.",
        title="A name server lacks the keys that others have",
        cause=UNSIGNED_SERVER,
    )
    ZONE_NO_DNSSEC = notice(
        "The zone has no keys at {ns_list}.", title="The zone has no keys", cause=UNSIGNED
    )


ALGORITHM_TAGS = {
    number: tag
    for tag, numbers in [
        (DS05.ALGO_OK, [8, 13, 14, 15, 16, 17, 18, 23]),
        (DS05.ALGO_NOT_RECOMMENDED, [10]),
        (DS05.ALGO_DEPRECATED, [1, 3, 5, 6, 7, 12]),
        (DS05.ALGO_NOT_ZONE_SIGN, [0, 2, 252]),
        (DS05.ALGO_PRIVATE, [253, 254]),
        (DS05.ALGO_RESERVED, [4, 9, 11, *range(123, 252), 255]),
    ]
    for number in numbers
}
NAMELESS = DS05.ALGO_PRIVATE, DS05.ALGO_RESERVED, DS05.ALGO_UNASSIGNED


@check(
    "dnssec05",
    DS05,
    area="dnssec",
    version=1,
    needs=[keys],
    when=is_signed,
    cites="RFC 9904 §3",
    reproduce=DIG_DNSKEY,
)
def key_algorithms(found: Keys) -> Observations:
    """The keys use algorithms that are fit for signing a public zone."""
    found.require_answer()
    if not found.replies:
        raise Inapplicable
    for group in found.holders:
        for keytag, key in group.ring.keys:
            tag = ALGORITHM_TAGS.get(key.algorithm, DS05.ALGO_UNASSIGNED)
            args = (
                {"algo_num": key.algorithm}
                if tag in NAMELESS
                else algorithm_args(key.algorithm, described=True)
            )
            yield tag.among(group.servers, keytag=keytag, **args)
        for keytag, sharing in group.ring.by_tag.items():
            if len(sharing) > MOST_KEYS_A_TAG:
                yield DS05.KEY_TAG_COLLISION.among(group.servers, keytag=keytag, count=len(sharing))
    if keyless := found.keyless:
        yield (DS05.SERVER_NO_DNSSEC if found.holders else DS05.ZONE_NO_DNSSEC).among(keyless)
    elif not found.holders:
        yield from (DS05.NO_RESPONSE.among(group.servers) for group in found.replies)


class DS14(Tags, cause=WEAK_KEYS):
    KEY_SIZE_OK = info("No RSA key is too small or too large.")
    DNSKEY_SMALLER_THAN_REC = warning(
        "RSA key {keytag} has {keylength} bits; 2048 are advised.",
        title="An RSA key is shorter than 2048 bits",
    )
    DNSKEY_TOO_SMALL_FOR_ALGO = error(
        "RSA key {keytag} has {keylength} bits, too few for algorithm {algo_num}.",
        title="An RSA key is too short for its algorithm",
    )
    DNSKEY_TOO_LARGE_FOR_ALGO = error(
        "RSA key {keytag} has {keylength} bits, too many for algorithm {algo_num}.",
        title="An RSA key is too long for its algorithm",
    )
    DNSKEY_EXPONENT_TOO_LARGE = warning(
        "RSA key {keytag} has an exponent of {bits} bits, which resolvers may refuse.",
        "Roll over to a key with the exponent 65537.",
        title="An RSA key has too large an exponent",
    )
    NO_RESPONSE = debug("{ns} does not answer the DNSKEY query.")
    NO_RESPONSE_DNSKEY = warning(
        "{ns} answers with no key.", title="A name server gives no key", cause=MISSING_SIGNATURES
    )


FEWEST_RSA_BITS = {5: 512, 7: 512, 8: 512, 10: 1024}
ADVISED_RSA_BITS, MOST_RSA_BITS = 2048, 4096


@check(
    "dnssec14",
    DS14,
    area="dnssec",
    version=1,
    needs=[keys],
    when=is_signed,
    cites="RFC 3110 §3, RFC 5702 §2",
    reproduce=DIG_DNSKEY,
)
def key_sizes(found: Keys) -> Observations:
    """RSA keys have between 2048 and 4096 bits."""
    require_keys(found)
    faults = []
    for group in found.replies:
        if not group.reply.received:
            yield DS14.NO_RESPONSE.among(group.servers)
        elif not group.rrset.rdatas:
            faults.append(DS14.NO_RESPONSE_DNSKEY.among(group.servers))
        for keytag, key in group.ring.keys:
            if key.algorithm in FEWEST_RSA_BITS:
                faults += _rsa_faults(keytag, key.algorithm, key.key)
    yield from faults or [DS14.KEY_SIZE_OK()]


def _rsa_faults(keytag: int, algorithm: int, key: bytes) -> Observations:
    exponent, modulus = rsa_numbers(key)
    bits = modulus.bit_length()
    args = {"keytag": keytag, "algo_num": algorithm, "keylength": bits}
    if bits < FEWEST_RSA_BITS[algorithm]:
        yield DS14.DNSKEY_TOO_SMALL_FOR_ALGO(**args)
    elif bits < ADVISED_RSA_BITS:
        yield DS14.DNSKEY_SMALLER_THAN_REC(**args)
    elif bits > MOST_RSA_BITS:
        yield DS14.DNSKEY_TOO_LARGE_FOR_ALGO(**args)
    if exponent.bit_length() > MOST_EXPONENT_BITS:
        yield DS14.DNSKEY_EXPONENT_TOO_LARGE(keytag=keytag, bits=exponent.bit_length())
