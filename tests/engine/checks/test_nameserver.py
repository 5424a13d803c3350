import json
import socket
from collections import Counter

import dns.flags
import dns.rdata
import dns.rrset
import pytest
from dns.rdataclass import CH, IN
from dns.rdatatype import AAAA

from healthcheck.demo.dns import behaviours as b
from healthcheck.demo.dns.zone import parse
from tests.engine.checks import test_extensions
from tests.engine.checks.scenes import (
    DOMAIN,
    NS1,
    NS2,
    Scene,
    args_of,
    editing,
    examine,
    open_gatherer,
    tags_of,
    tags_without_scene,
)


def has_edns(query):
    return query.message.edns >= 0


def version_1(behaviour):
    return b.when(lambda query: query.message.edns == 1, behaviour)


def option(behaviour):
    return b.when(lambda query: query.message.options, behaviour)


def chaos(behaviour):
    return b.when(lambda query: query.message.question[0].rdclass == CH, behaviour)


def capitalised(behaviour):
    return b.when(lambda query: str(query.message.question[0].name).startswith("Www"), behaviour)


def asked_for_root(behaviour):
    return b.when(lambda query: query.name == ".", behaviour)


def authority(records):
    return editing(lambda reply: reply.authority.extend(parse(records)))


drop_opt = editing(lambda reply: reply.use_edns(False))
other_version = editing(lambda reply: reply.use_edns(1))


def echo_edns(query, reply):
    if has_edns(query):
        reply.use_edns(0, query.message.ednsflags, options=list(query.message.options))
    return reply


def short_aaaa(query, reply):
    short = dns.rdata.GenericRdata(IN, AAAA, bytes(4))
    reply.answer = [dns.rrset.from_rdata(query.message.question[0].name, 60, short)]
    return reply


def lower_case(_query, reply):
    reply.question[0].name = reply.question[0].name.canonicalize()
    return reply


def truncated_without_opt(query, reply):
    return drop_opt(query, b.truncating(query, reply))


def from_elsewhere(query, reply):
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("127.1.0.99", 0))
        other.sendto(reply.to_wire(), query.source)


def failing_with_text(query, reply):
    wrong_class(query, reply).set_rcode(dns.rcode.SERVFAIL)
    return reply


def wrong_class(query, reply):
    return b.answers(f'{query.name}. TXT "v0"')(query, reply)


NEWER_SOA = "a.test. 9 SOA ns1.a.test. hostmaster.a.test. 2 14400 3600 1209600 3600"
SAME = "CASE_QUERY_SAME_ANSWER"
DIFFER = f"{SAME} CASE_QUERIES_RESULTS_DIFFER"
HIDDEN = "N15_NO_VERSION_REVEALED"
SCENES = [
    Scene("nameserver01", "NO_RECURSOR"),
    Scene(
        "nameserver01",
        "NO_RECURSOR",
        ns1=editing(lambda r: setattr(r, "flags", r.flags | dns.flags.RA)),
    ),
    Scene("nameserver01", "NO_RECURSOR", ns1=b.when("A", b.rcode("NXDOMAIN", authoritative=True))),
    Scene("nameserver01", "IS_A_RECURSOR NO_RECURSOR", ns1=b.open_recursion),
    Scene("nameserver01", "IS_A_RECURSOR NO_RECURSOR", ns1=b.when("A", b.rcode("NXDOMAIN"))),
    Scene("nameserver01", "NO_RESPONSE NO_RECURSOR", ns1=b.when(lambda query: not query.zone, b.silent)),
    Scene("nameserver02", "EDNS0_SUPPORT"),
    Scene("nameserver02", "EDNS0_SUPPORT NO_RESPONSE", ns1=b.silent),
    Scene("nameserver02", "EDNS0_SUPPORT BREAKS_ON_EDNS", ns1=b.when(has_edns, b.silent)),
    Scene("nameserver02", "EDNS0_SUPPORT NO_EDNS_SUPPORT", ns1=b.without_edns),
    Scene("nameserver02", "EDNS0_SUPPORT EDNS_RESPONSE_WITHOUT_EDNS", ns1=drop_opt),
    Scene("nameserver02", "EDNS0_SUPPORT EDNS_VERSION_ERROR", ns1=other_version),
    Scene("nameserver02", "EDNS0_SUPPORT NS_ERROR", ns1=b.lame),
    Scene("nameserver02", "EDNS0_SUPPORT NS_ERROR", ns1=b.rcode("NOERROR")),
    Scene("nameserver03", "AXFR_FAILURE"),
    Scene("nameserver03", "AXFR_FAILURE", change=lambda tree: tree.server(NS1).listen(tcp=False)),
    Scene("nameserver03", "AXFR_FAILURE AXFR_AVAILABLE", ns1=b.open_axfr),
    Scene("nameserver04", "SAME_SOURCE_IP"),
    Scene("nameserver04", "DIFFERENT_SOURCE_IP", ns1=from_elsewhere),
    Scene("nameserver05", "AAAA_WELL_PROCESSED"),
    Scene("nameserver05", "AAAA_WELL_PROCESSED NO_RESPONSE", ns1=b.silent),
    Scene("nameserver05", "AAAA_WELL_PROCESSED A_UNEXPECTED_RCODE", ns1=b.lame),
    Scene("nameserver05", "AAAA_QUERY_DROPPED", ns1=b.when("AAAA", b.silent)),
    Scene("nameserver05", "AAAA_UNEXPECTED_RCODE", ns1=b.when("AAAA", b.rcode("NXDOMAIN"))),
    Scene("nameserver05", "AAAA_BAD_RDATA", ns1=b.when("AAAA", short_aaaa)),
    Scene("nameserver06", "CAN_BE_RESOLVED"),
    Scene("nameserver06", "CAN_NOT_BE_RESOLVED", ns={NS1: None, "gone.test": []}),
    Scene("nameserver06", "NO_RESOLUTION", ns={"gone.test": []}),
    Scene("nameserver07", "NO_UPWARD_REFERRAL"),
    Scene("nameserver07", "NO_UPWARD_REFERRAL", ns1=asked_for_root(authority(". SOA a. b. 1 2 3 4 5"))),
    Scene("nameserver07", "UPWARD_REFERRAL", ns1=asked_for_root(authority(". NS a.root-servers."))),
    Scene("nameserver07", "UPWARD_REFERRAL_IRRELEVANT", domain="."),
    Scene("nameserver08", "QNAME_CASE_SENSITIVE"),
    Scene("nameserver08", "QNAME_CASE_SENSITIVE QNAME_CASE_INSENSITIVE", ns1=lower_case),
    Scene("nameserver09", f"{SAME} CASE_QUERIES_RESULTS_OK"),
    Scene("nameserver09", "CASE_QUERY_SAME_RC CASE_QUERIES_RESULTS_OK", domain="."),
    Scene(
        "nameserver09",
        f"{SAME} CASE_QUERIES_RESULTS_OK",
        ns1=capitalised(b.answers(f"{NEWER_SOA}\nwww.a.test. CNAME a.test.")),
    ),
    Scene("nameserver09", f"{DIFFER} CASE_QUERY_DIFFERENT_RC", ns1=capitalised(b.rcode("NXDOMAIN"))),
    Scene("nameserver09", f"{DIFFER} CASE_QUERY_NO_ANSWER", ns1=capitalised(b.silent)),
    Scene(
        "nameserver09",
        f"{DIFFER} CASE_QUERY_DIFFERENT_ANSWER",
        ns1=capitalised(b.answers("www.a.test. CNAME b.")),
    ),
    Scene("nameserver10", ""),
    Scene("nameserver10", "", ns1=b.without_edns),
    Scene("nameserver10", "N10_NO_RESPONSE_EDNS1_QUERY", ns1=version_1(b.silent)),
    Scene("nameserver10", "N10_UNEXPECTED_RCODE", ns1=version_1(b.rcode("NOERROR"))),
    Scene(
        "nameserver10",
        "N10_EDNS_RESPONSE_ERROR",
        ns1=version_1(editing(lambda r: r.answer.extend(parse("a.test. A 127.0.0.1")))),
    ),
    Scene("nameserver11", ""),
    Scene("nameserver11", "N11_NO_RESPONSE", ns1=option(b.silent)),
    Scene("nameserver11", "N11_UNEXPECTED_RCODE", ns1=option(b.rcode("FORMERR"))),
    Scene("nameserver11", "N11_NO_EDNS", ns1=option(drop_opt)),
    Scene("nameserver11", "N11_UNEXPECTED_ANSWER_SECTION", ns1=option(b.answers(""))),
    Scene("nameserver11", "N11_UNSET_AA", ns1=option(b.not_authoritative)),
    Scene("nameserver11", "N11_RETURNS_UNKNOWN_OPTION_CODE", ns1=echo_edns),
    Scene("nameserver12", ""),
    Scene("nameserver12", "NO_RESPONSE", ns1=b.when(has_edns, b.silent)),
    Scene("nameserver12", "NO_EDNS_SUPPORT", ns1=b.without_edns),
    Scene("nameserver12", "Z_FLAGS_NOTCLEAR", ns1=echo_edns),
    Scene("nameserver12", "NS_ERROR", ns1=drop_opt),
    Scene("nameserver13", ""),
    Scene("nameserver13", "", ns1=b.truncating),
    Scene("nameserver13", "NO_RESPONSE", ns1=b.when(has_edns, b.silent)),
    Scene("nameserver13", "NO_EDNS_SUPPORT", ns1=b.without_edns),
    Scene("nameserver13", "MISSING_OPT_IN_TRUNCATED", ns1=b.when(lambda q: not q.tcp, truncated_without_opt)),
    Scene("nameserver13", "NS_ERROR", ns1=other_version),
    Scene("nameserver15", HIDDEN),
    Scene("nameserver15", HIDDEN, ns1=b.reveals_version(b" \t")),
    Scene("nameserver15", HIDDEN, ns1=b.silent),
    Scene("nameserver15", f"{HIDDEN} N15_SOFTWARE_VERSION", ns1=b.reveals_version(b"9.1")),
    Scene("nameserver15", f"{HIDDEN} N15_ERROR_ON_VERSION_QUERY", ns1=chaos(b.rcode("SERVFAIL"))),
    Scene("nameserver15", f"{HIDDEN} N15_ERROR_ON_VERSION_QUERY", ns1=chaos(failing_with_text)),
    Scene("nameserver15", "N15_SOFTWARE_VERSION N15_WRONG_CLASS", every=chaos(wrong_class)),
]


@pytest.mark.parametrize("scene", SCENES, ids=str)
async def test_scene(tree, scene):
    await scene.play(tree)


def test_every_tag_has_a_scene():
    assert tags_without_scene("nameserver", SCENES + test_extensions.SCENES) == set()


@pytest.mark.parametrize(
    ("dropped", "tag"),
    [
        (chaos(b.silent), "N15_ERROR_ON_VERSION_QUERY"),
        (b.when(has_edns, b.silent), "BREAKS_ON_EDNS"),
        (b.when("AAAA", b.silent), "AAAA_QUERY_DROPPED"),
    ],
)
async def test_one_dropped_kind_of_query_is_one_fault(tree, dropped, tag):
    Scene("", "", ns1=dropped).build(tree)
    result = await examine(tree, "connectivity01", "nameserver", "syntax", "zone")
    assert {finding.tag for finding in result.dnscheck if finding.level not in ("DEBUG", "INFO")} == {tag}


async def test_a_server_is_asked_about_itself_once_and_about_each_domain_once(tree):
    domains = [tree.zone(DOMAIN).name, *(tree.zone(f"{label}.test", ns=[NS1, NS2]).name for label in "bc")]
    tree.server(NS1).behave(b.open_recursion, b.reveals_version(b"9.1"))
    async with open_gatherer(tree, "address", "nameserver", "syntax", "zone") as gatherer:
        for domain in domains:
            result = await gatherer.gather(domain, 1, ["dnscheck"])
            assert {"IS_A_RECURSOR", "N15_SOFTWARE_VERSION"} <= tags_of(result)
    # A query that is sent again, as happens on a busy machine, keeps its id and port.
    sent = {(query.source, query.wire): query for query in tree.server(NS1).queries}.values()
    assert Counter(query.name for query in sent if not query.zone)["version.bind"] == 1
    assert len([query for query in sent if not query.zone]) == 6
    about_c = [(query.tcp, query.wire[2:]) for query in sent if query.name.endswith("c.test")]
    assert len(set(about_c)) == len(about_c) <= 19  # five are lookups, which go to the quicker server


def test_odd_bytes_in_a_version_are_stored_and_shown_safely(tree, healthcheck):
    Scene(
        "", "", '@ TXT "v=spf1 \\255\\000\\027[2J"', ns1=b.reveals_version(b"\xff\x00\x1b[2J\xc3\xa5")
    ).build(tree)
    healthcheck("scan", DOMAIN, "--collect", "dnscheck", env=tree.env)
    stored = json.loads(healthcheck("export", "latest", "--format", "jsonl").stdout)["dnscheck"]
    assert [f["args"]["string"] for f in stored if f["tag"] == "N15_SOFTWARE_VERSION"] == ["\\xff\0\x1b[2Jå"]
    assert "Z11_SPF_SYNTAX_ERROR" in [finding["tag"] for finding in stored]
    shown = healthcheck("check", DOMAIN, "--test", "nameserver15", env=tree.env).stdout
    assert "\\xff\\x00\\x1b[2Jå" in shown


async def test_a_flood_of_versions_is_cut_short(tree):
    def flood(query, reply):
        texts = "\n".join(f'version.bind. TXT "{n:0250}" "{n:0250}"' for n in range(100))
        return b.answers(texts)(query, reply)

    Scene("", "", ns1=chaos(flood)).build(tree)
    versions = args_of(await examine(tree, "nameserver15"), "N15_SOFTWARE_VERSION")
    assert [len(args["string"]) for args in versions] == [255] * 8
