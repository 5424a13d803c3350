"""Large answers, EDNS options, and the optional records at the apex."""

import dns.edns
import dns.rcode
import pytest

from healthcheck.demo.dns import Signer
from healthcheck.demo.dns import behaviours as b
from tests.engine.checks.dnssec.tampering import KSK, dnskey, failing
from tests.engine.checks.scenes import DOMAIN, HEALTHY, NS1, Scene, args_of, forked, tags_without_scene
from tests.support import gathering

NSID, COOKIE, EXTENDED_ERROR = 3, 10, 15


def sent(query, code):
    return next((option.to_wire() for option in query.message.options if option.otype == code), None)


def with_option(code, behaviour):
    return b.when(lambda query: sent(query, code) is not None, behaviour)


def adding(code, data, rcode=None):
    def add(_query, reply):
        reply.use_edns(0, reply.ednsflags, 1232, options=[dns.edns.GenericOption(code, data)])
        reply.set_rcode(reply.rcode() if rcode is None else rcode)
        return reply

    return b.when(lambda query: query.message.edns == 0, add)


def cookies(own=b"S" * 16, accepts=lambda _: True):
    def answer(query, reply):
        cookie = sent(query, COOKIE)
        rcode = None if accepts(cookie[8:]) else dns.rcode.BADCOOKIE
        return adding(COOKIE, cookie[:8] + own, rcode)(query, reply)

    return with_option(COOKIE, answer)


def error(code, text=b""):
    return adding(EXTENDED_ERROR, code.to_bytes(2) + text)


def keys_of(size):
    def change(tree):
        tree.zones[DOMAIN].sign(Signer([KSK]))
        tree.zones[DOMAIN].add(dnskey(17, bytes(size - 250)))

    return change


def losing_over(size):
    def lose(query, reply):
        return (
            None
            if not query.tcp and size < len(reply.to_wire(max_size=65535)) <= query.message.payload
            else reply
        )

    return lose


def uncapped(query, reply):
    wire = reply.to_wire(max_size=65535)
    return wire if len(wire) <= query.message.payload else reply


def digest(serial=1, algorithm=1, byte="ab"):
    return f"@ ZONEMD {serial} 1 {algorithm} {byte * 48}\n"


def scenes(case, prefix, *rows):
    return [Scene(case, " ".join(prefix + tag for tag in tags.split()), **how) for tags, how in rows]


CSYNC, CAA = "@ CSYNC 1 3 NS A\n", '@ CAA 0 issue "ca.test"\n'
SCENES = [
    *scenes(
        "connectivity05",
        "CN05_",
        ("", {}),
        ("ANSWER_FITS_UDP", {"change": keys_of(1000)}),
        ("ANSWER_FITS_UDP UDP_LOSS_SIZE_DEPENDENT", {"change": keys_of(1000), "ns1": losing_over(600)}),
        ("ANSWER_NEEDS_TCP SERVER_CAPS_UDP_ANSWER", {"change": keys_of(2000)}),
        ("ANSWER_NEEDS_TCP LARGE_ANSWER_DELIVERED_UDP", {"change": keys_of(2000), "every": uncapped}),
        (
            "ANSWER_NEEDS_TCP LARGE_ANSWER_NO_UDP_ANSWER LARGE_ANSWER_DELIVERED_UDP",
            {"change": keys_of(2000), "every": uncapped, "ns1": losing_over(1400)},
        ),
    ),
    *scenes(
        "nameserver16",
        "N16_",
        ("NO_NSID_REVEALED", {"ns1": b.without_edns}),
        ("NO_NSID_REVEALED HAS_NSID", {"ns1": adding(NSID, b"ams\xff1")}),
        ("NO_NSID_REVEALED NO_RESPONSE", {"ns1": with_option(NSID, b.silent)}),
        ("UNEXPECTED_RCODE", {"every": with_option(NSID, b.rcode("FORMERR"))}),
    ),
    *scenes(
        "nameserver17",
        "N17_",
        ("NO_COOKIE", {"ns1": b.lame}),
        ("COOKIE_SUPPORTED", {"every": cookies()}),
        ("COOKIE_ENFORCED", {"every": cookies(accepts=bool)}),
        ("COOKIE_SELF_REJECT", {"every": cookies(accepts=lambda _: False)}),
        ("COOKIE_CLIENT_ONLY", {"every": cookies(b"")}),
        ("COOKIE_MALFORMED", {"every": cookies(b"short")}),
        ("COOKIE_MALFORMED", {"every": adding(COOKIE, bytes(24))}),
        ("NO_COOKIE NO_RESPONSE", {"ns1": with_option(COOKIE, b.silent)}),
        ("UNEXPECTED_RCODE", {"every": with_option(COOKIE, b.rcode("FORMERR"))}),
    ),
    *scenes(
        "nameserver18",
        "N18_",
        ("NO_EXTENDED_ERROR", {"ns1": adding(EXTENDED_ERROR, b"\0")}),
        ("SERVER_ERROR_REPORTED", {"every": error(20)}),
        ("FILTERED_RESPONSE", {"every": error(15)}),
        ("RESOLVER_BEHAVIOR_REPORTED", {"every": error(3)}),
        ("EXTENDED_ERROR_REPORTED", {"every": error(60000)}),
    ),
    *scenes(
        "zone12",
        "Z12_",
        ("NO_CSYNC", {}),
        ("CSYNC_FOUND", {"records": CSYNC}),
        ("CSYNC_FOUND", {"records": "@ CSYNC 9 1 NS"}),
        ("CSYNC_FOUND SERIAL_MISMATCH", {"records": "@ CSYNC 9 3 NS"}),
        ("MULTIPLE_CSYNC", {"records": CSYNC + "@ CSYNC 1 3 NS"}),
        ("CSYNC_FOUND MIXED_PRESENCE", {"change": forked(CSYNC)}),
        ("CSYNC_FOUND INCONSISTENT_CSYNC", {"records": CSYNC, "change": forked("@ CSYNC 1 3 NS")}),
    ),
    *scenes(
        "zone14",
        "Z14_",
        ("NO_ZONEMD", {}),
        ("ZONEMD_FOUND", {"records": digest()}),
        ("ZONEMD_FOUND SERIAL_MISMATCH", {"records": digest(2)}),
        ("ZONEMD_FOUND UNSUPPORTED_HASH", {"records": digest() + digest(algorithm=240)}),
        ("ZONEMD_FOUND DUPLICATE_SCHEME_HASH", {"records": digest() + digest(byte="cd")}),
        ("ZONEMD_FOUND MIXED_PRESENCE", {"change": forked(digest())}),
        ("ZONEMD_FOUND INCONSISTENT_ZONEMD", {"records": digest(), "change": forked(digest(byte="cd"))}),
    ),
    *scenes(
        "zone15",
        "Z15_",
        ("NO_CAA", {}),
        ("", {"records": CAA + '@ CAA 128 issuewild ";"\n@ CAA 0 iodef "mailto:ca@a.test"'}),
        ("RESERVED_FLAGS", {"records": '@ CAA 1 issue "ca.test"'}),
        ("UNKNOWN_PROPERTY", {"records": '@ CAA 0 isue "ca.test"'}),
        ("INVALID_IODEF_VALUE", {"records": '@ CAA 0 iodef "ca@a.test"'}),
        ("ISSUE_CONTRADICTION", {"records": CAA + '@ CAA 0 issue ";"'}),
        ("MIXED_PRESENCE", {"change": forked(CAA)}),
        ("INCONSISTENT_CAA", {"records": CAA, "change": forked('@ CAA 0 issue "other.test"')}),
        ("NO_CAA NO_RESPONSE_CAA_QUERY", {"ns1": b.when("CAA", b.silent)}),
        ("UNEXPECTED_RCODE_CAA", {"every": failing("CAA")}),
    ),
]


@pytest.mark.parametrize("scene", SCENES, ids=str)
async def test_scene(tree, scene):
    await scene.play(tree)


def test_every_tag_of_connectivity05_has_a_scene():
    assert "connectivity05" not in dict(tags_without_scene("connectivity", SCENES))


async def test_a_lame_server_s_own_words_are_evidence_of_its_cause(tree):
    tree.zone(DOMAIN, HEALTHY)
    tree.server(NS1).behave(b.lame, error(20, b"zone expired\0"))
    result = await gathering.examine(tree, DOMAIN)
    [reported] = args_of(result, "N18_SERVER_ERROR_REPORTED")
    assert (reported["info_name"], reported["extra_text"]) == ("not authoritative", "zone expired")
    assert "reported-error" not in {cause.id for cause in result.causes}


async def test_lost_fragments_are_not_blamed_unless_some_arrive(tree):
    scene = Scene("connectivity05", "CN05_ANSWER_NEEDS_TCP", change=keys_of(2000), every=losing_over(1400))
    assert (await scene.play(tree)).unmeasured == {"fragments-unproven": ["connectivity05"]}


async def test_large_answers_that_our_side_drops_are_not_blamed(tree):
    tree.zones["."].add(dnskey(17, bytes(700)))
    for server in tree.servers_of("."):
        server.behave(losing_over(600))
    result = await Scene("connectivity05", "", change=keys_of(1000), every=losing_over(600)).play(tree)
    assert result.unmeasured == {"large-replies-lost": ["connectivity05"]}
