import pytest

from healthcheck.demo.dns import Signer
from healthcheck.demo.dns import behaviours as b
from tests.engine.checks import test_extensions
from tests.engine.checks.scenes import DOMAIN, NS2, Scene, appending, args_of, forked, soa, tags_without_scene

NO_SOA = b.when("SOA", b.rcode("SERVFAIL"))
LAST_SERIAL = 2**32 - 1
HIDDEN = "Z01_MNAME_NOT_IN_NS_LIST"


def hidden_primary(tag, behaviour):
    def change(tree):
        tree.host("hidden.a.test")
        tree.fork(DOMAIN, "hidden.a.test")
        tree.server("hidden.a.test").behave(behaviour)

    return Scene("zone01", f"{HIDDEN} Z01_MNAME_{tag}", soa(mname="hidden"), change=change)


def without(rdtype, domain=DOMAIN):
    return lambda tree: tree.zones[domain].remove("@", rdtype)


def secure(tree):
    tree.zones[DOMAIN].sign(signer := Signer())
    tree.zones["test"].add(f"a DS {signer.entry_keys[0].ds(DOMAIN)}")


SCENES = [
    Scene("zone01", "Z01_MNAME_IS_MASTER"),
    Scene("zone01", "Z01_MNAME_IS_MASTER", soa(mname="NS1.A.Test.")),
    Scene("zone01", "Z01_MNAME_NOT_MASTER", change=forked(soa(serial=2))),
    Scene("zone01", "Z01_MNAME_IS_MASTER", change=forked(soa(serial=LAST_SERIAL))),
    Scene("zone01", "Z01_MNAME_NOT_MASTER", soa(serial=LAST_SERIAL), change=forked(soa(serial=1))),
    Scene("zone01", "Z01_MNAME_IS_DOT", soa(mname=".")),
    Scene("zone01", "Z01_MNAME_IS_LOCALHOST", soa(mname="localhost.")),
    Scene("zone01", f"{HIDDEN} Z01_MNAME_NOT_RESOLVE", soa(mname="nowhere")),
    Scene("zone01", f"{HIDDEN} Z01_MNAME_HAS_LOCALHOST_ADDR", soa(mname="here") + "here A 127.0.0.1"),
    hidden_primary("NO_RESPONSE", b.silent),
    hidden_primary("UNEXPECTED_RCODE", b.lame),
    hidden_primary("MISSING_SOA_RECORD", b.answers("")),
    hidden_primary("NOT_AUTHORITATIVE", b.not_authoritative),
    *(Scene(f"zone0{n}", "NO_RESPONSE_SOA_QUERY", every=NO_SOA) for n in range(2, 8)),
    Scene("zone02", "REFRESH_MINIMUM_VALUE_OK", soa(refresh=14400)),
    Scene("zone02", "REFRESH_MINIMUM_VALUE_LOWER", soa(refresh=14399)),
    Scene("zone03", "REFRESH_HIGHER_THAN_RETRY", soa(retry=14399)),
    Scene("zone03", "REFRESH_LOWER_THAN_RETRY", soa(retry=14400)),
    Scene("zone04", "RETRY_MINIMUM_VALUE_OK", soa(retry=3600)),
    Scene("zone04", "RETRY_MINIMUM_VALUE_LOWER", soa(retry=3599)),
    Scene("zone05", "EXPIRE_MINIMUM_VALUE_OK", soa(expire=604800, refresh=604800)),
    Scene("zone05", "EXPIRE_MINIMUM_VALUE_LOWER", soa(expire=604799)),
    Scene("zone05", "EXPIRE_LOWER_THAN_REFRESH", soa(expire=604800, refresh=604801)),
    Scene("zone06", "SOA_DEFAULT_TTL_MAXIMUM_VALUE_OK", soa(minimum=300)),
    Scene("zone06", "SOA_DEFAULT_TTL_MAXIMUM_VALUE_OK", soa(minimum=86400)),
    Scene("zone06", "SOA_DEFAULT_TTL_MAXIMUM_VALUE_LOWER", soa(minimum=299)),
    Scene("zone06", "SOA_DEFAULT_TTL_MAXIMUM_VALUE_HIGHER", soa(minimum=86401)),
    Scene("zone07", "MNAME_IS_NOT_CNAME"),
    Scene("zone07", "MNAME_IS_CNAME", soa(mname="www")),
    Scene("zone07", "MNAME_IS_NOT_CNAME MNAME_HAS_NO_ADDRESS", soa(mname="nowhere")),
    Scene("zone07", "MNAME_IS_CNAME MNAME_HAS_NO_ADDRESS", soa(mname="loop") + "loop CNAME loop"),
    Scene("zone07", "", soa(mname=".")),
    Scene("zone08", "MX_RECORD_IS_NOT_CNAME"),
    Scene("zone08", "MX_RECORD_IS_CNAME", "@ MX 10 www"),
    Scene("zone08", "MX_RECORD_IS_CNAME", every=b.when("MX", b.answers("a.test. CNAME b.test."))),
    Scene("zone08", "", "@ MX 0 ."),
    Scene("zone08", "NO_RESPONSE_MX_QUERY", every=b.when("MX", b.lame)),
    Scene("zone09", "Z09_MX_DATA", change=forked("@ 60 MX 10 MAIL.A.test.")),
    Scene("zone09", "Z09_MX_DATA", ns1=b.lame),
    Scene("zone09", "Z09_MX_DATA Z09_NO_RESPONSE_MX_QUERY", ns1=b.when("MX", b.silent)),
    Scene("zone09", "Z09_MX_DATA Z09_UNEXPECTED_RCODE_MX", ns1=b.when("MX", b.lame)),
    Scene("zone09", "Z09_MX_DATA Z09_NON_AUTH_MX_RESPONSE", ns1=b.when("MX", b.not_authoritative)),
    Scene(
        "zone09",
        "Z09_MX_DATA Z09_INCONSISTENT_MX Z09_MX_FOUND Z09_NO_MX_FOUND",
        ns1=b.when("MX", b.answers("")),
    ),
    Scene("zone09", "Z09_MX_DATA Z09_INCONSISTENT_MX_DATA", change=forked("@ MX 20 mail")),
    Scene("zone09", "Z09_MISSING_MAIL_TARGET", change=without("MX")),
    Scene("zone09", "", domain="a.arpa", change=without("MX", "a.arpa")),
    Scene("zone09", "", "@ MX 0 ."),
    Scene("zone09", "Z09_NULL_MX_NON_ZERO_PREF", "@ MX 1 ."),
    Scene("zone09", "Z09_NULL_MX_WITH_OTHER_MX", "@ MX 0 .\n@ MX 10 mail"),
    Scene("zone09", "Z09_TLD_EMAIL_DOMAIN", domain="top"),
    Scene("zone09", "Z09_ROOT_EMAIL_DOMAIN", "@ MX 10 mail", domain="."),
    Scene("zone10", "ONE_SOA"),
    Scene("zone10", "NO_RESPONSE", ns1=b.silent),
    Scene("zone10", "NO_SOA_IN_RESPONSE", ns1=b.rcode("NOERROR")),
    Scene("zone10", "WRONG_SOA", ns1=b.when("SOA", b.answers("test. SOA a. b. 1 2 3 4 5"))),
    Scene("zone10", "MULTIPLE_SOA", ns1=b.when("SOA", appending("a.test. SOA a. b. 1 2 3 4 5"))),
    Scene("zone11", "Z11_SPF_SYNTAX_OK", change=forked('@ TXT "V=SPF1 m" "x -ALL"\n@ TXT "\\255\\000"')),
    Scene("zone11", "Z11_NO_SPF_FOUND", '@ TXT "v=spf10"'),
    Scene("zone11", "Z11_SPF_SYNTAX_ERROR", '@ TXT "v=spf1 ip4:300.0.0.1"'),
    Scene("zone11", "Z11_SPF_MULTIPLE_RECORDS", '@ TXT "v=spf1 -all"\n@ TXT "v=spf1 a"'),
    Scene("zone11", "Z11_UNABLE_TO_CHECK_FOR_SPF", every=b.when("TXT", b.not_authoritative)),
    Scene(
        "zone11", "Z11_INCONSISTENT_SPF_POLICIES Z11_DIFFERENT_SPF_POLICIES_FOUND", change=forked('@ TXT "x"')
    ),
    Scene("zone11", "Z11_NO_SPF_NON_MAIL_DOMAIN", domain="."),
    Scene("zone11", "Z11_NULL_SPF_NON_MAIL_DOMAIN", '@ TXT "v=spf1 -all"', domain="top"),
    Scene("zone11", "Z11_NON_NULL_SPF_NON_MAIL_DOMAIN", domain="a.arpa"),
    Scene("zone11", "Z11_NON_NULL_SPF_NON_MAIL_DOMAIN", '@ TXT "v=spf1 -all exp=why.test"', domain="top"),
    Scene("zone50", "Z50_ANSWERED"),
    Scene("zone50", "Z50_ANSWERED", every=b.without_edns),
    Scene("zone50", "Z50_LOOKUP_FAILS", every=b.when("MX", b.lame)),
    Scene("zone50", "Z50_ALIAS_LOOP", "www CNAME web\nweb CNAME www"),
    Scene(
        "zone50",
        "Z50_TARGET_FAILS",
        "www CNAME gone.test.",
        change=lambda tree: tree.zones["test"].add("gone NS ns1.a"),
    ),
    Scene(
        "zone50",
        "Z50_LOOKUP_FAILS_AT_SOME",
        ns1=b.when(lambda q: q.name == "www.a.test", b.lame),
        change=secure,
    ),
]


@pytest.mark.parametrize("scene", SCENES, ids=str)
async def test_scene(tree, scene):
    await scene.play(tree)


def test_every_tag_has_a_scene():
    assert tags_without_scene("zone", SCENES + test_extensions.SCENES) == set()


async def test_a_primary_that_may_not_be_asked_is_not_blamed(tree):
    result = await Scene("zone01", HIDDEN, soa(mname="hidden") + "hidden A 10.0.0.1").play(tree)
    assert list(result.unmeasured.values()) == [["zone01"]]


async def test_each_spf_policy_names_its_own_servers(tree):
    tags = "Z11_INCONSISTENT_SPF_POLICIES Z11_DIFFERENT_SPF_POLICIES_FOUND"
    result = await Scene("zone11", tags, change=forked('@ TXT "v=spf1 -all"')).play(tree)
    groups = [args["ns_list"] for args in args_of(result, "Z11_DIFFERENT_SPF_POLICIES_FOUND")]
    assert len(groups) == 2
    assert f"{NS2}/{tree.hosts[NS2][0]}" in groups
