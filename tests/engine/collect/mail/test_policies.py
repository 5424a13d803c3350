from base64 import b64encode

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from msgspec import json

from healthcheck.demo.dns import behaviours as b
from healthcheck.demo.pki import self_signed
from healthcheck.demo.web import redirect, reply
from healthcheck.model.optout import OptOut
from healthcheck.model.reason import in_words

MX = "@ MX 10 mail\nmail A 127.0.0.25\n"
POLICY = "version: STSv1\nmode: enforce\nmx: mail.a.test\nmax_age: 604800\n"


def fail(tree, zone, name):
    for server in tree.servers_of(zone):
        server.behave(b.when(lambda query: query.name == name, b.rcode("SERVFAIL", authoritative=False)))


def dkim_record(bits):
    key = rsa.RSAPublicNumbers(65537, 2**bits - 1).public_key()
    encoded = b64encode(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).decode()
    return f'"v=DKIM1; p={encoded[:200]}" "{encoded[200:]}"'


async def test_a_healthy_domain_passes_every_case(lab):
    lab.tree.zone(
        "a.test",
        f"""{MX}@ TXT "v=spf1 mx ip4:192.0" ".2.1 -all"
        @ TXT "something else"
        @ CAA 0 issue "ca.example"
        _dmarc TXT "v=DMARC1; p=reject; rua=mailto:d@a.test"
        _smtp._tls TXT "v=TLSRPTv1; rua=mailto:t@a.test,https://a.test/r"
        default._domainkey TXT {dkim_record(2048)}""",
    )
    lab.sts("a.test", POLICY)
    result = await lab.gather("a.test", "mail")
    mail = result.dkim
    assert (result.mailcheck, result.unmeasured, result.inapplicable) == ([], {}, ["rpki-mail"])
    assert (mail.spf.record, mail.spf.lookups, mail.spf.others) == ("v=spf1 mx ip4:192.0.2.1 -all", 1, "fail")
    assert (mail.dmarc.policy, mail.mta_sts.mode, mail.tls_rpt.status) == ("reject", "enforce", "valid")
    assert (mail.caa.issuers, mail.keys["default"].bits) == (["ca.example"], 2048)
    assert [(mx.name, mx.addresses) for mx in mail.mx] == [("mail.a.test", ["127.0.0.25"])]


@pytest.mark.parametrize(
    ("records", "tags"),
    [
        ("@ MX 0 .", set()),
        ("@ MX 10 .", {"MX_NULL_PREFERENCE"}),
        (MX + "@ MX 0 .", {"MX_NULL_WITH_OTHERS"}),
        ("@ MX 10 192.0.2.1.", {"MX_IS_ADDRESS"}),
        ("@ MX 10 192.0.2.1.a.test.", {"MX_NO_ADDRESS"}),
        ("@ MX 10 alias\nalias CNAME ns1", {"MX_IS_ALIAS"}),
        ("", {"MX_NONE"}),
    ],
)
async def test_mx(lab, records, tags):
    lab.tree.zone("a.test", records)
    result = await lab.gather("a.test", "mail")
    assert lab.tags(result, "mx") == tags and "mx" not in lab.unmeasured(result)


@pytest.mark.parametrize(
    ("records", "tags"),
    [
        ('@ MX 0 .\n@ TXT "v=spf1 -all"\n_dmarc TXT "v=DMARC1; p=reject"', set()),
        ("@ MX 0 .", {"SPF_ABSENT_NO_MAIL", "DMARC_OPEN_NO_MAIL"}),
        ('@ MX 0 .\n@ TXT "v=spf1 ip4:192.0.2.1 -all"', {"DMARC_ABSENT"}),
        (MX, {"SPF_ABSENT", "DMARC_ABSENT"}),
    ],
)
async def test_a_domain_without_mail_is_judged_as_one(lab, records, tags):
    lab.tree.zone("a.test", records)
    result = await lab.gather("a.test", "mail", "smtp")
    assert lab.tags(result) == tags
    assert ("starttls" in result.inapplicable) == ("MX 0" in records)


OTHERS = """
back TXT "v=spf1 include:a.test -all"
five TXT "v=spf1 a:ns1.b.test a:ns1.b.test a:ns1.b.test a:ns2.b.test -all"
open TXT "v=spf1 +all"
bad TXT "v=spf1 ip4:1"
two TXT "v=spf1 -all"
two TXT "v=spf1 ~all"
alias CNAME five
""" + "".join(f"many MX 10 mx{n}\nrepeated MX {n} mx\n" for n in range(11))


@pytest.mark.parametrize(
    ("terms", "status", "detail"),
    [
        ("include:back.b.test -all", "invalid", "loop"),
        ("redirect=A.test.", "invalid", "loop"),
        ("include:five.b.test include:alias.b.test ~all", "valid", "softfail"),
        ("include:five.b.test include:five.b.test ptr ~all", "invalid", "more than 10 DNS"),
        ("redirect=five.b.test", "valid", "fail"),
        ("?all include:bad.b.test redirect=bad.b.test", "valid", "neutral"),
        ("include:open.b.test -all", "valid", "pass"),
        ("ip4:0.0.0.0/0 -all", "valid", "pass"),
        ("include:bad.b.test", "invalid", "bad.b.test"),
        ("include:two.b.test", "invalid", "2 SPF records"),
        ("include:none.b.test", "invalid", "no SPF record"),
        ("include:empty..b.test", "invalid", "no SPF record"),
        (r"include:\\999.b.test", "invalid", "no SPF record"),
        ("a:x.b.test mx:y.b.test -all", "valid", "fail"),
        ("a:x.b.test mx:y.b.test exists:z.b.test -all", "invalid", "find nothing"),
        ("mx:many.b.test", "invalid", "10 MX records"),
        ("mx:repeated.b.test", "invalid", "10 MX records"),
        ("exists:%{i}.b.test include:%{l}.b.test -all", "valid", "fail"),
        ("include:failing.b.test -all", "invalid", "refuse"),
        ("a:failing.b.test -all", "invalid", "refuse"),
        ("include:silent.b.test -all", "unmeasured", "failed"),
        ("include:silent.b.test include:bad.b.test", "invalid", "bad.b.test"),
        ('-all"\n@ TXT "v=spf1 a', "invalid", "2 SPF records"),
    ],
)
async def test_spf(lab, terms, status, detail):
    lab.tree.zone("a.test", f'@ TXT "v=spf1 {terms}"')
    lab.tree.zone("b.test", OTHERS)
    for server in lab.tree.servers_of("b.test"):
        server.behave(
            b.when(lambda query: query.name == "failing.b.test", b.rcode("REFUSED")),
            b.when(lambda query: query.name == "silent.b.test", b.silent),
        )
    result = await lab.gather("a.test", "mail")
    spf = result.dkim.spf
    assert spf.status == status and (detail == spf.others or detail in in_words(spf.reason))
    tag = {"invalid": "SPF_INVALID", "pass": "SPF_ALLOWS_ALL", "neutral": "SPF_NEUTRAL"}.get(
        spf.others or status
    )
    assert lab.tags(result, "spf") == {tag} - {None}
    assert ("spf" in lab.unmeasured(result)) == (status == "unmeasured")


@pytest.mark.parametrize(
    ("published", "expected"),
    [
        ({"a.test": "p=reject"}, ("valid", "reject", "a.test")),
        ({"a.test": "p=reject; sp=quarantine; np=none"}, ("valid", "quarantine", "a.test")),
        ({"x.sub.a.test": "p=none; sp=reject", "a.test": "p=reject"}, ("valid", "none", None)),
        ({"sub.a.test": "p=none", "a.test": "p=reject"}, ("valid", "reject", "a.test")),
        ({"sub.a.test": "p=none; psd=n", "a.test": "p=reject"}, ("valid", "none", "sub.a.test")),
        ({"a.test": "p=none", "test": "p=reject; psd=y"}, ("valid", "none", "a.test")),
        ({"sub.a.test": "p=none", "test": "p=reject; psd=y"}, ("valid", "reject", "test")),
        ({"a.test": "p=block"}, ("invalid", None, "a.test")),
        ({}, ("absent", None, None)),
    ],
)
async def test_dmarc_tree_walk(lab, published, expected):
    lab.tree.zone("a.test", "x.sub MX 0 .")
    for name, tags in published.items():
        lab.tree.zones["test" if name == "test" else "a.test"].add(f'_dmarc.{name}. TXT "v=DMARC1; {tags}"')
    dmarc = (await lab.gather("x.sub.a.test", "mail")).dkim.dmarc
    assert (dmarc.status, dmarc.policy, dmarc.inherited_from) == expected


async def test_the_tree_walk_asks_at_most_eight_names(lab):
    name = "1.2.3.4.5.6.7.8.9.a.test"
    lab.tree.zone("a.test", f"{name}. MX 0 .")
    await lab.gather(name, "mail")
    asked = {query.name for query in lab.tree.queries if query.name.startswith("_dmarc.")}
    assert sorted(one.count(".") for one in asked) == [1, 2, 3, 4, 5, 6, 7, 11]


@pytest.mark.parametrize("failing", ["sub.a.test", "a.test"])
async def test_servfail_for_dmarc_is_not_measured(lab, failing):
    lab.tree.zone("a.test", '_dmarc TXT "v=DMARC1; p=reject"')
    lab.tree.zone("sub.a.test", MX + '@ TXT "v=spf1 mx -all"')
    fail(lab.tree, failing, f"_dmarc.{failing}")
    result = await lab.gather("sub.a.test", "mail")
    assert (result.dkim.dmarc.status, result.dkim.dmarc.policy, result.dkim.spf.status) == (
        "unmeasured",
        None,
        "valid",
    )
    assert not result.mailcheck and "dmarc" in lab.unmeasured(result)


@pytest.mark.parametrize(
    ("records", "tags", "policy"),
    [
        (["v=DMARC1; p=none", "v=DMARC1; p=reject"], {"DMARC_INVALID"}, "quarantine"),
        (["v=DMARC1 p=reject"], {"DMARC_MALFORMED"}, "quarantine"),
        (["v=spf1 -all"], set(), "quarantine"),
        (["v=DMARC1; p=none; pct=100"], {"DMARC_POLICY_NONE", "DMARC_OBSOLETE_TAG"}, "none"),
    ],
)
async def test_dmarc_findings(lab, records, tags, policy):
    lab.tree.zone("a.test", '_dmarc TXT "v=DMARC1; p=quarantine"')
    lab.tree.zone("sub.a.test", MX + "".join(f'_dmarc TXT "{record}"\n' for record in records))
    result = await lab.gather("sub.a.test", "mail")
    assert (lab.tags(result, "dmarc"), result.dkim.dmarc.policy) == (tags, policy)


@pytest.mark.parametrize(
    ("tags", "agreement", "unauthorised"),
    [
        ("rua=mailto:r@b.test!10m", "", ["b.test"]),
        ("ruf=mailto:r@B.test", 'sub.a.test._report._dmarc TXT "v=spf1"', ["b.test"]),
        ("rua=mailto:r@b.test", 'sub.a.test._report._dmarc TXT "v=DMARC1"', []),
        ("rua=mailto:r@b.test,mailto:r@gone.test", '*._report._dmarc TXT "v=DMARC1;"', ["gone.test"]),
        ("rua=mailto:r@x.sub.a.test,mailto:r@a.test,mailto:r@sibling.a.test,https://b.test/", "", []),
    ],
)
async def test_reports_to_another_organisation_need_its_agreement(lab, tags, agreement, unauthorised):
    lab.tree.zone("a.test", '_dmarc TXT "v=DMARC1; p=none"')
    lab.tree.zone("sub.a.test", f'{MX}_dmarc TXT "v=DMARC1; p=reject; {tags}"')
    lab.tree.zone("b.test", agreement)
    result = await lab.gather("sub.a.test", "mail")
    assert (result.dkim.dmarc.policy, result.dkim.dmarc.unauthorised) == ("reject", unauthorised)
    assert lab.tags(result, "dmarc") == ({"DMARC_REPORTS_UNAUTHORISED"} if unauthorised else set())


async def test_a_flood_of_records_gives_a_small_result(lab):
    long_policy = " ".join(['"v=spf1"', *[f'"{" ip4:192.0.2.1" * 18}"'] * 200])
    lab.tree.zone("a.test", "".join(f"@ MX {n} m{n}\n" for n in range(1000)) + f"@ TXT {long_policy}")
    result = await lab.gather("a.test", "mail")
    assert len(json.encode(result)) < 12_000 and result.dkim.spf.status == "valid"
    assert "mx" in lab.unmeasured(result) and result.impact.mail is None


async def test_servers_that_fail_every_mail_lookup_are_not_blamed(lab):
    lab.tree.zone("a.test", MX)
    for server in lab.tree.servers_of("a.test"):
        server.behave(b.when(lambda query: query.type not in ("SOA", "NS"), b.rcode("SERVFAIL")))
    result = await lab.gather("a.test", "mail", "smtp")
    assert (result.mailcheck, result.dkim.mx, result.mailservers) == ([], None, None)
    assert result.inapplicable == ["rpki-mail"]
    assert result.impact.mail == "down"
    assert lab.unmeasured(result) >= {
        "mx",
        "spf",
        "dmarc",
        "mta-sts",
        "tls-rpt",
        "dkim",
        "caa",
        "obsolete-records",
    }


async def test_dkim(lab):
    keys = {
        "short": dkim_record(1024),
        "tiny": dkim_record(512),
        "curve": f'"k=ed25519; p={b64encode(bytes(32)).decode()}"',
        "cut": '"v=DKIM1; p=MIIBIjAN"',
        "gone": '"v=DKIM1; p="',
        "other": '"v=spf1 -all"',
        "*": dkim_record(2048),
    }
    lab.tree.zone("a.test", MX + "".join(f"{name}._domainkey TXT {key}\n" for name, key in keys.items()))
    selectors = [name.replace("*", "wild") for name in keys]
    result = await lab.gather("a.test", "mail", values={"mail.dkim_selectors": selectors})
    assert set(result.dkim.keys) == {"short", "tiny", "curve", "cut", "gone"}
    found = {
        finding.args["selector"]: finding.tag for finding in result.mailcheck if finding.testcase == "dkim"
    }
    assert found == {"short": "DKIM_KEY_SHORT", "tiny": "DKIM_KEY_TOO_SHORT", "cut": "DKIM_INVALID"}

    only_wildcard = await lab.gather("a.test", "mail")
    assert not only_wildcard.dkim.keys and "dkim" in lab.unmeasured(only_wildcard)


async def test_obsolete_and_broken_records(lab):
    lab.tree.zone("a.test", '@ CAA 128 unknown "x"')
    lab.tree.zone(
        "sub.a.test",
        f"""{MX}@ SPF "v=spf1 -all"
        _adsp._domainkey TXT "dkim=all"
        _mta-sts TXT "v=STSv1; id=not-an-id"
        _smtp._tls TXT "v=TLSRPTv1; rua=t@a.test" """,
    )
    result = await lab.gather("sub.a.test", "mail")
    assert lab.tags(result) - {"DMARC_ABSENT"} == {
        *(
            "OBSOLETE_ADSP",
            "OBSOLETE_SPF_TYPE",
            "SPF_ABSENT",
            "CAA_INVALID",
            "MTA_STS_INVALID",
            "TLS_RPT_INVALID",
        )
    }
    assert result.dkim.caa.inherited_from == "a.test"


@pytest.mark.parametrize(
    ("policy", "status", "tags"),
    [
        (POLICY.replace("mail.a", "other.a"), "valid", {"MTA_STS_MX_REFUSED"}),
        (
            POLICY.replace("mail.a", "*.b").replace("enforce", "testing"),
            "valid",
            {"MTA_STS_MX_UNLISTED", "MTA_STS_NOT_ENFORCED"},
        ),
        (POLICY.replace("604800", "60"), "valid", {"MTA_STS_SHORT_LIVED"}),
        (reply(POLICY), "invalid", {"MTA_STS_INVALID"}),
        (reply(status=404), "invalid", {"MTA_STS_INVALID"}),
        (redirect("/elsewhere"), "invalid", {"MTA_STS_INVALID"}),
        (reply(status=429), "unmeasured", set()),
        (POLICY + "x: y\n" * 20_000, "unmeasured", set()),
    ],
    ids=range(8),
)
async def test_mta_sts(lab, policy, status, tags):
    lab.tree.zone("a.test", MX)
    lab.sts("a.test", policy)
    result = await lab.gather("a.test", "mail")
    assert (result.dkim.mta_sts.status, lab.tags(result, "mta-sts")) == (status, tags)
    assert lab.tags(result, "tls-rpt") == ({"TLS_RPT_NEEDED"} if status == "valid" else set())
    assert len(lab.web.requests) == 1


async def test_an_mta_sts_policy_needs_a_valid_certificate(lab):
    lab.tree.zone("a.test", MX)
    site, host = lab.sts("a.test", POLICY), "mta-sts.a.test"
    for identity in self_signed(host), lab.ca.issue("other.test"), lab.ca.issue(host, days=(-9, -1)):
        site.tls = identity.context()
        found = (await lab.gather("a.test", "mail")).dkim.mta_sts
        assert found.status == "invalid" and "certificate" in found.reason


async def test_an_opt_out_keeps_us_from_the_policy_and_the_mail_server(lab):
    lab.tree.zone("a.test", "@ MX 10 mail\n@ MX 20 mail.b.test.")
    lab.tree.zone("b.test", "@ MX 10 mail.a.test.")
    mailer = lab.mailer("mail.a.test")
    lab.sts("a.test", POLICY)
    async with lab.gatherer() as gatherer:
        gatherer.obey([OptOut("domain", "a.test", "dns-only", "asked", 0)])
        own, customer = [await gatherer.gather(name, 1, ["mail", "smtp"]) for name in ("a.test", "b.test")]
    assert (own.dkim.mta_sts.status, own.excluded, customer.excluded) == (
        "unmeasured",
        "dns-only",
        "dns-only",
    )
    assert (lab.web.requests, mailer.connections) == ([], 0)
