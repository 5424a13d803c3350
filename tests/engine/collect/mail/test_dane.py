from hashlib import sha256, sha512

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from dns.rdatatype import SOA

from healthcheck.demo.dns import behaviours as b
from healthcheck.demo.pki import Authority, Identity
from healthcheck.engine.collect.smtp.dane import authenticates, usable

HOST = "mail.a.test"
WRONG = f"3 1 1 {'00' * 32}"


@pytest.fixture
def zone(lab):
    return lab.tree.zone("a.test", "@ MX 10 mail", sign=True)


def pin(identity):
    return f"3 1 1 {sha256(key_of(identity)).hexdigest()}"


def without_proof(_query, reply):
    reply.authority = [rrset for rrset in reply.authority if SOA in (rrset.rdtype, rrset.covers)]
    return reply


def without_signatures(_query, reply):
    reply.answer = [rrset for rrset in reply.answer if not rrset.covers]
    return reply


def key_of(identity):
    return identity.certificate.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)


async def test_dane(lab, zone):
    mailer, root = lab.mailer(HOST), Authority("Private")
    issuer = Authority("Issuing", root)
    good, expired, misnamed = (
        issuer.issue(HOST),
        issuer.issue(HOST, days=(-9, -1)),
        issuer.issue("other.test"),
    )
    forged = Authority("Issuing").issue(HOST)
    anchor = f"2 1 1 {sha256(key_of(issuer.identity)).hexdigest()}"
    cases = [
        (good, f"3 1 1 {sha256(key_of(good)).hexdigest()}", "match"),
        (expired, f"3 0 2 {sha512(expired.der).hexdigest()}", "match"),
        (misnamed, f"3 1 0 {key_of(misnamed).hex()}", "match"),
        (good, f"3 1 1 {sha256(key_of(expired)).hexdigest()}", "mismatch"),
        (None, anchor, "mismatch"),
        (good, anchor, "match"),
        (good, f"2 0 0 {root.identity.der.hex()}", "match"),
        (good, f"2 0 1 {sha256(root.identity.der).hexdigest()}", "mismatch"),
        (expired, anchor, "mismatch"),
        (misnamed, anchor, "mismatch"),
        (Identity(forged.key, forged.certificate, good.issuers), anchor, "mismatch"),
        (good, f"2 1 0 {key_of(root.identity).hex()}", None),
        (good, f"{pin(good)}\n_25._tcp.mail TLSA 3 1 2 {'00' * 64}", "mismatch"),
        (good, f"1 1 1 {sha256(key_of(good)).hexdigest()}", "absent"),
    ]
    tags = {"mismatch": {"DANE_MISMATCH"}, "absent": {"DANE_UNUSABLE"}}
    for identity, record, expected in cases:
        mailer.tls = identity and identity.context()
        zone.replace(f"_25._tcp.mail TLSA {record}")
        result = await lab.gather("a.test", "smtp")
        assert (result.mailservers[0].dane, lab.tags(result, "dane")) == (
            expected,
            tags.get(expected, set()),
        ), record
        assert result.impact.mail == {"mismatch": "down", None: None}.get(expected, "working")
        assert expected != "match" or not result.mailcheck
        assert ("dane" in lab.unmeasured(result)) == (expected is None)


async def test_unusable_records_still_demand_tls(lab, zone):
    zone.add(f"_25._tcp.mail TLSA 1 1 1 {'00' * 32}")
    lab.mailer(HOST).tls = None
    result = await lab.gather("a.test", "smtp")
    assert (lab.tags(result, "dane"), result.impact.mail) == ({"DANE_UNUSABLE", "DANE_MISMATCH"}, "down")


async def test_unsigned_records_are_in_vain(lab):
    lab.tree.zone("a.test", f"@ MX 10 mail\n_25._tcp.mail TLSA {WRONG}")
    lab.mailer(HOST)
    result = await lab.gather("a.test", "smtp")
    assert (result.mailservers[0].dane, lab.tags(result)) == ("absent", {"DANE_INSECURE"})
    assert result.impact.mail == "working"


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("fault", [without_proof, without_signatures, b.rcode("NOTIMP"), b.silent])
async def test_a_lookup_that_fails_stops_mail_only_in_a_signed_zone(lab, signed, fault):
    published = f"_25._tcp.mail TLSA {WRONG}" if signed and fault is without_signatures else ""
    lab.tree.zone("a.test", f"@ MX 10 mail\n{published}", sign=signed)
    lab.mailer(HOST)
    for server in lab.tree.servers_of("a.test"):
        server.behave(b.when("TLSA", fault))
    result = await lab.gather("a.test", "smtp")
    expected = ("bogus", {"DANE_BOGUS"}, "down") if signed else ("absent", set(), "working")
    assert (result.mailservers[0].tlsa, lab.tags(result), result.impact.mail) == expected
    assert result.mailservers[0].starttls and not result.unmeasured


async def test_dane_protects_only_behind_signed_mx_records(lab, zone):
    identity = lab.ca.issue(HOST)
    lab.mailer(HOST).tls = identity.context()
    lab.tree.zone("b.test", f"@ MX 10 {HOST}.")
    zone.add(f"_25._tcp.mail TLSA {pin(identity)}")
    signed, unsigned = [await lab.gather(name, "smtp") for name in ("a.test", "b.test")]
    assert (signed.mailservers[0].mx_signed, lab.tags(signed)) == (True, set())
    assert (unsigned.mailservers[0].mx_signed, lab.tags(unsigned)) == (False, {"DANE_MX_UNSIGNED"})

    zone.replace(f"_25._tcp.mail TLSA {WRONG}")
    unsigned = await lab.gather("b.test", "smtp")
    assert (lab.tags(unsigned), unsigned.impact.mail) == ({"DANE_MISMATCH"}, "degraded")


@pytest.mark.parametrize(
    ("target_signed", "at_target", "dane"),
    [(True, True, "match"), (True, False, "mismatch"), (False, True, "mismatch")],
)
async def test_the_signed_end_of_an_alias_comes_before_the_mx_name(lab, zone, target_signed, at_target, dane):
    identity = lab.ca.issue("in.b.test")
    zone.add(f"mail CNAME in.b.test.\n_25._tcp.mail TLSA {WRONG}")
    lab.tree.zone("b.test", f"_25._tcp.in TLSA {pin(identity)}" if at_target else "", sign=target_signed)
    lab.mailer("in.b.test").tls = identity.context()
    assert (await lab.gather("a.test", "smtp")).mailservers[0].dane == dane


async def test_a_certificate_shown_to_another_name_is_not_judged(lab, zone):
    """Each name pins the certificate that only the other is shown."""
    mailer, other = lab.mailer(HOST), "mail.b.test"
    identities = {name: lab.ca.issue(name) for name in (HOST, other)}
    contexts = {name: identity.context() for name, identity in identities.items()}
    mailer.tls.sni_callback = lambda connection, name, _: setattr(connection, "context", contexts[name])
    zone.add(f"_25._tcp.mail TLSA {pin(identities[other])}")
    records = f"@ MX 10 mail\nmail A {mailer.address}\n_25._tcp.mail TLSA {pin(identities[HOST])}"
    lab.tree.zone("b.test", records, sign=True)
    async with lab.gatherer() as gatherer:
        for name in "a.test", "b.test":
            (server,) = (await gatherer.gather(name, 1, ["smtp"])).mailservers
            assert (server.dane, server.certificate.name_matches) == ("mismatch", True)


@pytest.mark.parametrize("rtype", ["MX", "A", "TXT"])
async def test_bogus_records_on_the_way(lab, zone, rtype):
    zone.replace('@ MX 10 mail.b.test.\n@ TXT "v=spf1 include:b.test -all"')
    lab.tree.zone("b.test", '@ TXT "v=spf1 -all"', sign=True)
    lab.mailer("mail.b.test")
    for server in lab.tree.servers_of("a.test" if rtype == "MX" else "b.test"):
        server.behave(b.when(rtype, without_signatures))
    result = await lab.gather("a.test", "mail", "smtp")
    tags = {"A": {"MX_UNRESOLVABLE"}, "TXT": {"SPF_INVALID"}}.get(rtype, set())
    assert lab.tags(result) - {"DMARC_ABSENT"} == tags
    assert result.impact.mail == ("working" if rtype == "TXT" else "down")
    assert ((await lab.gather("a.test", "smtp")).impact.mail == "working") == (rtype == "TXT")


@pytest.mark.filterwarnings("error")  # as a later `cryptography` will refuse such a serial number
def test_an_anchor_may_have_a_serial_number_that_is_not_positive():
    root = Authority()
    serial = root.identity.certificate.serial_number
    positive = serial.to_bytes(serial.bit_length() // 8 + 1)
    anchor = root.identity.der.replace(positive, b"\x80" + positive[1:])
    records = usable([b"\2\0\1" + sha256(anchor).digest()])
    assert authenticates(records, (root.issue(HOST).der, anchor), name_matches=True)
