import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from healthcheck.engine.checks.spf import is_spf, parse_spf
from healthcheck.engine.collect.mail.caa import parse_caa
from healthcheck.engine.collect.mail.dkim import parse_key
from healthcheck.engine.collect.mail.dmarc import is_dmarc, parse_dmarc
from healthcheck.engine.collect.mail.sts import BadPolicy, parse_policy


@pytest.mark.parametrize(
    "terms",
    [
        "",
        "  -ALL  ",
        "a mx ptr a/0 mx/32 a//128 mx:a.example./24//64 ptr:a.example",
        "ip4:0.0.0.0 ip4:255.255.255.255/32 ip6:2001:DB8::/32 ip6:::ffff:192.0.2.1",
        "exists:%{ir}.%{l1r+-}._spf.%{d} include:%{d2} a:%%.example a:foo:bar/baz.example",
        "a:a.xn--p1ai a:a.1-1 a:a.1a",
        "redirect=_spf.a.example exp=why.%{d} other.name-1= other=%_ other=again",
    ],
)
def test_valid_spf(terms):
    assert parse_spf(f"v=spf1 {terms}").error is None


@pytest.mark.parametrize(
    "terms",
    [
        *"ip4:300.1.1.1 ip4:1.2.3 ip4:1.2.3.04 ip4:1.2.3.4/33 ip4:1.2.3.4/032".split(),
        *"ip4:1.2.3.4//32 ip4 ip4:::1 a:%{d0}.example".split(),
        *"ip6:::1/129 ip6:1.2.3.4 ip6:fe80::1%eth0 a/33 mx//129 a/24/64 a: a:192.0.2.1 a:example".split(),
        *"a:a.example- all:a.example all/8 --all ptr/24 include include:a.example/24 exists allow".split(),
        *"redirect= redirect:a.example -redirect=a.example 1x=y =y x=% a:%{c}.example".split(),
        "redirect=a.example redirect=b.example",
        "exp=a.example exp=a.example",
        "-all nonsense",
        "a\t-all",
        "-all\n",
        "\u2013all",
        "a:\u212a.example",
        "v=spf1 include: a.example",
    ],
)
def test_invalid_spf(terms):
    assert parse_spf(f"v=spf1 {terms}").error


def test_what_counts_as_spf():
    assert is_spf("v=spf1") and is_spf("V=SPF1 -all")
    assert not any(map(is_spf, ["v=spf10", "v=spf1-all", " v=spf1", "spf2.0/pra -all"]))
    assert parse_spf("v=spf1  -all ").is_null and not parse_spf("v=spf1 mx -all").is_null


@pytest.mark.parametrize(
    ("tags", "status", "policy"),
    [
        ("p=reject", "valid", "reject"),
        (" P = Quarantine ; future=1;", "valid", "quarantine"),
        ("p=reject; pct=50; rf=afrf; ri=3600; rua=mailto:a@a.example!10m", "valid", "reject"),
        ("p=reject; t=y", "valid", "quarantine"),
        ("p=quarantine; t=y", "valid", "none"),
        ("p=reject; sp=none; adkim=x", "valid", "reject"),
        ("rua=mailto:a@a.example", "valid", "none"),
        ("p=block", "invalid", None),
        ("p=reject; np=; rua=mailto:a@a.example", "invalid", "none"),
        ("p=reject rua=mailto:a@a.example", "invalid", None),
        ("p=reject; p=none", "invalid", None),
    ],
)
def test_dmarc(tags, status, policy):
    found = parse_dmarc(f"v=DMARC1;{tags}")
    assert (found.status, found.policy) == (status, policy)


def test_dmarc_notes_what_receivers_pass_over():
    found = parse_dmarc("v=DMARC1; p=none; aspf=x; rua=a@a.example; stray; pct=5; fo=1:d")
    assert (found.ignored, found.obsolete, found.reports) == (
        ["stray", "aspf=x", "rua=a@a.example"],
        ["pct"],
        False,
    )


def test_what_counts_as_dmarc():
    assert is_dmarc("v=DMARC1") and is_dmarc("V = DMARC1 ; p=none")
    assert not any(map(is_dmarc, ["v=dmarc1;", "v=DMARC10;", "p=none; v=DMARC1", "v=DMARC1 p=none"]))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("STSv1", "STSv2"),
        ("enforce", "on"),
        ("86400", "31557601"),
        ("86400", "-1"),
        ("mx:", "x:"),
        ("*.", "*"),
    ],
)
def test_invalid_sts_policy(old, new):
    policy = "version: STSv1\r\nmode:enforce\nmode: none\nmx: *.A.example \nmax_age: 86400\nnew: field"
    found = parse_policy(None, policy)
    assert found.mode == "enforce" and found.allows("mx.a.example")
    assert not found.allows("a.example") and not found.allows("deep.mx.a.example")
    with pytest.raises(BadPolicy):
        parse_policy(None, policy.replace(old, new))


def test_caa():
    valid = parse_caa([b"\0\5issueCA.example; account=1", b"\0\11issuewild;", b"\0\3newx", b"\x80\5issue"])
    assert (valid.status, valid.issuers) == ("valid", ["ca.example"])
    for rdata in b"", b"\0", b"\0\0", b"\0\7issue", b"\x80\3newx", b"\0\5issuehttps://ca.example":
        assert parse_caa([rdata]).status == "invalid"


PIECES = "p= sp= rua= mailto: a@b.c reject k= AAAA include: ip6: a % %{d} :: / . ; , = \\ \xe9".split()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, " ", "\0"])).map("".join))
def test_any_text_gets_a_verdict(text):
    spf = parse_spf(f"v=spf1 {text}")
    assert not (spf.error and spf.mechanisms)
    for found in parse_dmarc(f"v=DMARC1;{text}"), parse_key(text), parse_caa([b"\0\5issue" + text.encode()]):
        assert bool(found.reason) == (found.status == "invalid")
