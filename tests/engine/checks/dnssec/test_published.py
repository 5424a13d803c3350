"""The facts that are kept of a zone, and the verdict on its request for a new DS."""

from time import time

import dns.dnssec
import dns.rdata
import pytest

from healthcheck.demo.dns import Key, Signer
from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.dns.wire.weak_keys import PUBLISHED
from healthcheck.model import dns as model
from healthcheck.model.dns import DsChange, DsRefusal
from healthcheck.model.reason import code_of
from tests.engine.checks.dnssec.scenes import HOSTS, REQUEST, signalling, signing
from tests.engine.checks.dnssec.tampering import DAY, KSK, OTHER, ZSK, failing, forged, signed
from tests.engine.checks.scenes import DOMAIN, NS1, NS2, Scene, soa
from tests.support.gathering import examine, tags

OLD, NEW = KSK.ds(DOMAIN).upper(), OTHER.ds(DOMAIN).upper()
DELETE = "@ CDS 0 0 0 00\n@ CDNSKEY 0 3 0 AA==\n"


async def test_the_facts_of_a_signed_zone(tree):
    zone_key = Key(8, 256)
    signed(tree, [KSK, zone_key], REQUEST + soa(serial=2**32 - 1), nsec3=True)
    tree.zones["test"].add(f"a DS {NEW}\na DS {KSK.tag} 13 2 {'ab' * 32}")
    tree.fork(DOMAIN, NS2).replace(soa(rname="dns", serial=5))
    tree.server(NS1).behave(b.reveals_version(b"Knot 3"))
    found = (await examine(tree, DOMAIN)).dns
    assert (found.serial, found.rname, found.software) == (5, "dns.a.test", ("Knot 3",))
    dnssec, entry_key = found.dnssec, model.Key(KSK.tag, 13, 257, 256)
    assert dnssec.keys == [model.Key(zone_key.tag, 8, 256, 2048), entry_key]
    assert {(ds.tag, ds.digest, ds.fault) for ds in dnssec.ds} == {
        (KSK.tag, OLD[-64:], None),
        (KSK.tag, "AB" * 32, "wrong-digest"),
        (OTHER.tag, NEW[-64:], "no-key"),
    }
    assert (dnssec.cds, dnssec.cdnskey, dnssec.denial) == ([OLD], [entry_key], "nsec3")
    assert (dnssec.signers["DNSKEY"], dnssec.signers["SOA"]) == ([KSK.tag], [zone_key.tag])
    assert dnssec.expires == pytest.approx(time() + 20 * DAY, abs=300)


async def test_no_version_is_asked_for_if_its_case_is_off(tree):
    tree.zone(DOMAIN)
    await examine(tree, DOMAIN, settings={"checks.disabled": ["nameserver15"]})
    assert "version.bind" not in {query.name for query in tree.queries}


@pytest.mark.parametrize(("days", "expected"), [(21, {"DS51_RENEWAL_OVERDUE"}), (19, set())])
async def test_the_window_for_signatures_can_be_set(tree, days, expected):
    signed(tree)
    assert tags(await examine(tree, DOMAIN, "dnssec51", settings={"checks.expiry_days": days})) == expected


def test_each_published_key_has_the_tag_that_its_rfc_gives():
    for line in PUBLISHED.read_text().splitlines()[1:]:
        _, tag, data = line.split(maxsplit=2)
        assert dns.dnssec.key_id(dns.rdata.from_text("IN", "DNSKEY", data)) == int(tag)


def rolling(request, keys=(KSK, OTHER, ZSK), second=None, **options):
    """The parent has the DS of KSK alone."""

    def roll(tree):
        tree.zones[DOMAIN].sign(Signer(list(keys)))
        if second:
            second(tree.fork(DOMAIN, NS2))

    return Scene("", "", change=signing(request, then=roll), **options)


def first(*args, **options):
    return Scene("", "", ns=HOSTS, change=signalling(*args, **options))


VERDICTS = {
    "no request": (rolling(""), None),
    "the same DS": (rolling(REQUEST), None),
    "the same key": (rolling(f"@ CDNSKEY {KSK.dnskey}"), None),
    "nothing to delete": (Scene("", "", change=signing(DELETE, ds=False)), None),
    "a new DS": (rolling(f"@ CDS {NEW}"), DsChange("replace", (NEW,), True)),
    "a new key": (rolling(f"@ CDNSKEY {OTHER.dnskey}"), DsChange("replace", (NEW,), True)),
    "a spare DS": (
        rolling(f"@ CDS {OLD}\n@ CDS {NEW}", [KSK, ZSK]),
        DsChange("replace", tuple(sorted([OLD, NEW])), True),
    ),
    "deletion": (rolling(DELETE), DsChange("delete", (), True)),
    "signals": (first(), DsChange("add", (OLD,), True)),
    "no signals": (first(()), DsChange("add", (OLD,), False)),
    "one signal": (first([REQUEST]), DsChange("add", (OLD,), False)),
    "insecure signals": (first(sign=False), DsChange("add", (OLD,), False)),
    "another signal": (first([REQUEST, f"@ CDS {NEW}"]), DsRefusal.BAD_SIGNAL),
    "a forged first request": (first()._replace(every=forged("CDS")), DsRefusal.UNSIGNED),
    "a key that is absent": (rolling(f"@ CDS {NEW}", [KSK, ZSK]), DsRefusal.WOULD_BREAK),
    "a key that one server lacks": (
        rolling(f"@ CDS {NEW}", second=lambda zone: zone.sign(Signer([KSK, ZSK]))),
        DsRefusal.WOULD_BREAK,
    ),
    "an unused algorithm": (rolling(f"@ CDS {OLD}\n@ CDS {Key(15).ds(DOMAIN)}"), DsRefusal.WOULD_BREAK),
    "a bogus zone": (
        Scene("", "", every=forged("SOA"), change=signing(REQUEST, ds=False)),
        DsRefusal.WOULD_BREAK,
    ),
    "SHA-1": (rolling(f"@ CDS {OTHER.ds(DOMAIN, 1)}"), DsRefusal.UNUSABLE),
    "a stranger's key": (rolling(f"@ CDS {NEW}", [OTHER, ZSK]), DsRefusal.UNTRUSTED),
    "a forged deletion": (rolling(DELETE, ns1=forged("CDS")), DsRefusal.UNTRUSTED),
    "one server without": (
        rolling(f"@ CDS {NEW}", second=lambda zone: zone.remove("@", "CDS")),
        DsRefusal.SERVERS_DIFFER,
    ),
    "one server fails": (rolling(f"@ CDS {NEW}", ns1=failing("CDS")), DsRefusal.UNANSWERED),
    "one server is not asked": (
        rolling(f"@ CDS {NEW}", ns={NS1: None, NS2: "192.0.2.1"}),
        DsRefusal.NOT_MEASURED,
    ),
    "one is not asked, and the other is wrong": (
        rolling(f"@ CDS {NEW}", [KSK, ZSK], ns={NS1: None, NS2: "192.0.2.1"}),
        DsRefusal.WOULD_BREAK,
    ),
    "two types": (rolling(f"@ CDS {NEW}\n@ CDNSKEY {KSK.dnskey}"), DsRefusal.TYPES_DIFFER),
    "deletion and more": (rolling(f"@ CDS {NEW}\n@ CDS 0 0 0 00"), DsRefusal.BAD_DELETE),
}


@pytest.mark.parametrize(("scene", "expected"), VERDICTS.values(), ids=VERDICTS)
async def test_the_verdict_on_a_request(tree, tmp_path, scene, expected):
    scene.build(tree)
    (anchor := tmp_path / "root.ds").write_text(tree.trust_anchor)
    result = await examine(tree, DOMAIN, settings={"dns.trust_anchor": str(anchor)})
    change = result.dns.ds_change
    assert "internal-error" not in result.unmeasured
    if isinstance(expected, DsRefusal):
        action = "unmeasured" if expected is DsRefusal.NOT_MEASURED else "refuse"
        assert (change.action, code_of(change.reason)) == (action, expected)
    else:
        assert change == expected


async def test_signals_authenticate_nothing_without_the_trust_anchor(tree):
    first().build(tree)
    assert (await examine(tree, DOMAIN)).dns.ds_change == DsChange("add", (OLD,), False)
