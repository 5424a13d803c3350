import pytest

from healthcheck.demo.dns import behaviours as b
from tests.engine.checks.scenes import NS1, Scene, args_of, soa, tags_without_scene

NO_SOA = b.when("SOA", b.rcode("SERVFAIL"))
UNDELIVERABLE = "RNAME_MAIL_DOMAIN_INVALID"
ODD_HOSTS = {
    "NON_ALLOWED_CHARS": "my_host",
    "NUMERIC_TLD": "192.0.2.1.",
    "DISCOURAGED_DOUBLE_DASH": "ab--c",
    "SYNTAX_OK": "XN--Rksmrgs-5wao1o",
}
SCENES = [
    Scene("syntax01", "ONLY_ALLOWED_CHARS"),
    Scene("syntax01", "ONLY_ALLOWED_CHARS", domain="."),
    Scene("syntax01", "NON_ALLOWED_CHARS", domain="a_b.test"),
    Scene("syntax02", "NO_ENDING_HYPHENS", domain="a-b.test"),
    Scene("syntax02", "INITIAL_HYPHEN", domain="-a.test"),
    Scene("syntax02", "TERMINAL_HYPHEN", domain="a-.test"),
    Scene("syntax03", "NO_DOUBLE_DASH", domain="xn--rksmrgs-5wao1o.test"),
    Scene("syntax03", "NO_DOUBLE_DASH", domain="abc--d.test"),
    Scene("syntax03", "DISCOURAGED_DOUBLE_DASH", domain="ab--c.test"),
    *(
        Scene("syntax04", f"NAMESERVER_SYNTAX_OK NAMESERVER_{tag}", f"@ NS {host}")
        for tag, host in ODD_HOSTS.items()
    ),
    Scene("syntax05", "RNAME_NO_AT_SIGN"),
    Scene("syntax05", "RNAME_MISUSED_AT_SIGN", soa(rname="host\\@a.test.")),
    Scene("syntax05", "NO_RESPONSE_SOA_QUERY", every=NO_SOA),
    Scene("syntax06", "RNAME_RFC822_VALID"),
    Scene("syntax06", "RNAME_RFC822_VALID", soa(rname="First\\.Last")),
    Scene("syntax06", "RNAME_RFC822_VALID", soa(rname='\\"a\\032b\\"')),
    Scene("syntax06", "RNAME_RFC822_VALID", soa(rname="host.mail")),
    Scene("syntax06", "RNAME_RFC822_VALID", soa(rname="host.www")),
    Scene("syntax06", "RNAME_RFC822_VALID NO_RESPONSE", ns1=b.silent),
    Scene("syntax06", "NO_RESPONSE_SOA_QUERY", every=NO_SOA),
    *(
        Scene("syntax06", "RNAME_RFC822_INVALID", soa(rname=rname))
        for rname in (".", "root.", "host\\@a.test.", "a\\.\\.b", "a\\032b", "\\255\\000", "host.a\\.b")
    ),
    Scene("syntax06", UNDELIVERABLE, soa(rname="host.nowhere")),
    Scene("syntax06", UNDELIVERABLE, "@ MX 10 nowhere"),
    Scene("syntax06", UNDELIVERABLE, "@ MX 0 ."),
    Scene("syntax06", f"{UNDELIVERABLE} RNAME_MAIL_DOMAIN_LOCALHOST", "mail AAAA ::1"),
    Scene("syntax06", f"{UNDELIVERABLE} RNAME_MAIL_ILLEGAL_CNAME", "@ MX 10 www"),
    *(Scene("syntax07", f"MNAME_{tag}", soa(mname=host)) for tag, host in ODD_HOSTS.items()),
    Scene("syntax07", "MNAME_SYNTAX_OK", soa(mname=".")),
    Scene("syntax07", "MNAME_NON_ALLOWED_CHARS", soa(mname="a\\.b")),
    Scene("syntax07", "NO_RESPONSE_SOA_QUERY", every=NO_SOA),
    *(Scene("syntax08", f"MX_{tag}", f"@ MX 10 {host}") for tag, host in ODD_HOSTS.items()),
    Scene("syntax08", "", "@ MX 0 ."),
    Scene("syntax08", "NO_RESPONSE_MX_QUERY", every=b.when("MX", b.lame)),
]


@pytest.mark.parametrize("scene", SCENES, ids=str)
async def test_scene(tree, scene):
    await scene.play(tree)


def test_every_tag_has_a_scene():
    assert tags_without_scene("syntax", SCENES) == set()


async def test_the_contact_is_shown_as_a_mail_address(tree):
    result = await Scene("syntax06", "RNAME_RFC822_VALID", soa(mname=f"{NS1}.", rname="First\\.Last")).play(
        tree
    )
    assert args_of(result, "RNAME_RFC822_VALID") == [{"rname": "first.last@a.test"}]


async def test_without_an_soa_the_case_is_not_passed(tree):
    result = await Scene("syntax05", "NO_RESPONSE_SOA_QUERY", every=NO_SOA).play(tree)
    assert result.inapplicable == ["syntax05"]


async def test_a_null_mx_for_the_contact_is_reported_by_its_domain(tree):
    result = await Scene("syntax06", UNDELIVERABLE, "@ MX 0 .").play(tree)
    assert args_of(result, UNDELIVERABLE) == [{"domain": "a.test"}]
