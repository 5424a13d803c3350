import asyncio
import struct
from dataclasses import replace

import pytest
from cryptography import x509
from hypothesis import given, settings
from hypothesis import strategies as st

from healthcheck.demo.pki import Authority, self_signed
from healthcheck.demo.web import reply
from healthcheck.engine.collect.tls import hello
from tests.engine.collect.web.support import IMPATIENT, ONLY_HTTP, causes, faults, why
from tests.support.gathering import args_of

FOR_CLIENTS = x509.ExtendedKeyUsage([x509.OID_CLIENT_AUTH])


def with_certificate(lab, make, collectors=("web", "tls")):
    site = lab.site("www A {address}")
    site.tls = make(f"www.{site.name}").context()
    return lab.examine(site.name, *collectors)


def test_a_healthy_chain_is_described(lab):
    issuing = Authority("Issuing", parent=lab.ca)
    result = with_certificate(lab, lambda name: issuing.issue(name, rsa_bits=2048), ["tls"])
    scan, certificate = result.sslscan_web, result.sslscan_web.certificate
    assert (result.webcheck, result.unmeasured, result.webinfo) == ([], {}, None)
    assert (scan.version, scan.cipher[:4], scan.obsolete_versions, scan.weak_ciphers) == (
        "TLSv1.3",
        "TLS_",
        [],
        [],
    )
    assert (certificate.subject, certificate.issuer) == (f"CN={scan.name}", "CN=Issuing")
    assert (certificate.key_type, certificate.key_bits, certificate.signature_hash) == ("RSA", 2048, "sha256")
    assert [issuer.subject for issuer in scan.issuers] == ["CN=Issuing"]


def forged(ca, name):
    """Issued by an end entity, which is no CA."""
    issuer = Authority()
    issuer.identity = ca.issue("someone.test")
    return issuer.issue(name)


def untidy(ca, name):
    """Out of order, with the root and a stranger."""
    identity = Authority("Lower", Authority("Upper", ca)).issue(name)
    extra = ca.identity.certificate, self_signed("stray.test").certificate
    return replace(identity, issuers=(*extra, *reversed(identity.issuers)))


CERTIFICATES = {
    "expired": (lambda ca, name: ca.issue(name, days=(-90, -1)), "CERT_EXPIRED"),
    "early": (lambda ca, name: ca.issue(name, days=(1, 90)), "CERT_NOT_YET_VALID"),
    "expiring": (lambda ca, name: ca.issue(name, days=(-87, 3)), "CERT_EXPIRES_SOON"),
    "short-lived": (lambda ca, name: ca.issue(name, days=(-3, 3)), None),
    "self-signed": (lambda ca, name: self_signed(name), "CERT_SELF_SIGNED"),
    "other root": (lambda ca, name: Authority("Stranger").issue(name), "CERT_UNTRUSTED"),
    "namesake of the root": (lambda ca, name: Authority().issue(name), "CERT_UNTRUSTED"),
    "expired issuer": (lambda ca, name: Authority("Old", ca, days=(-90, -1)).issue(name), "CERT_UNTRUSTED"),
    "forged": (forged, "CERT_UNTRUSTED"),
    "for clients": (lambda ca, name: ca.issue(name, extensions=[FOR_CLIENTS]), "CERT_UNTRUSTED"),
    "untidy": (untidy, None),
    "other name": (lambda ca, name: ca.issue("other.test"), "CERT_NAME_MISMATCH"),
    "wildcard": (lambda ca, name: ca.issue(name.replace("www", "*").upper()), None),
    "wildcard too high": (lambda ca, name: ca.issue("*.test"), "CERT_NAME_MISMATCH"),
    "wildcard too low": (lambda ca, name: ca.issue(f"*.{name}"), "CERT_NAME_MISMATCH"),
    "weak key": (lambda ca, name: ca.issue(name, rsa_bits=1024), "CERT_WEAK_KEY"),
}


@pytest.mark.parametrize("kind", CERTIFICATES)
def test_each_fault_of_a_certificate_is_told_alone(lab, kind):
    make, tag = CERTIFICATES[kind]
    result = with_certificate(lab, lambda name: make(lab.ca, name))
    assert (faults(result), result.unmeasured) == ({tag} - {None}, {})
    assert len(causes(result)) == bool(tag)
    assert result.webinfo.https.response_code == 200
    assert result.webinfo.https_works is (tag in (None, "CERT_EXPIRES_SOON", "CERT_WEAK_KEY"))


@pytest.mark.parametrize(
    ("status", "tags", "trusted"),
    [(200, {"CERT_CHAIN_INCOMPLETE"}, True), (404, {"CERT_UNTRUSTED"}, False), (503, set(), None)],
)
def test_a_missing_issuer_is_fetched(lab, status, tags, trusted):
    issuing, repository = Authority("Issuing", parent=lab.ca), lab.site()
    repository.http = {"/ca.der": reply(issuing.identity.der, status)}
    url = x509.UniformResourceIdentifier(f"http://{repository.name}/ca.der")
    access = x509.AuthorityInformationAccess([x509.AccessDescription(x509.OID_CA_ISSUERS, url)])
    result = with_certificate(lab, lambda name: replace(issuing.issue(name, extensions=[access]), issuers=()))
    assert (faults(result), result.sslscan_web.certificate.trusted) == (tags, trusted)
    assert (result.webinfo.https_works, bool(why(result, "tls01"))) == (trusted, trusted is None)


def test_the_apex_has_a_certificate_of_its_own(lab):
    site = lab.site("@ A {address}\nwww A {address}")
    site.tls = lab.ca.issue(f"www.{site.name}").context()
    result = lab.examine(site.name)
    assert [args["host"] for args in args_of(result, "CERT_NAME_MISMATCH")] == [site.name]


def test_a_failed_handshake_is_no_https(lab):
    site = lab.site()
    site.http, site.tls = site.https, None
    result = lab.examine(site.name)
    assert (faults(result), result.sslscan_web) == (ONLY_HTTP, None)


@pytest.mark.parametrize("greeting", [b"", b"\x15\3\1\0\2\2\x28", b"HTTP/1.1 400 Bad Request\r\n\r\n"])
def test_a_port_without_tls_is_no_https(lab, greeting):
    site = lab.site(https=False)
    site.http = site.https
    lab.serve(site.address, lab.web.https_port, lambda _, writer: (writer.write(greeting), writer.close()))
    assert faults(lab.examine(site.name)) == ONLY_HTTP


@pytest.mark.parametrize(
    ("options", "tag", "versions", "ciphers"),
    [
        ({"oldest": "TLSv1"}, "TLS_OBSOLETE_VERSIONS", ["TLSv1.1", "TLSv1"], []),
        ({"oldest": "TLSv1", "newest": "TLSv1"}, "TLS_ONLY_OBSOLETE", ["TLSv1"], []),
        ({"ciphers": "DEFAULT:eNULL:aNULL"}, None, [], []),
        ({"ciphers": "ALL:eNULL"}, "TLS_WEAK_CIPHERS", [], ["NULL", "anonymous"]),
        ({"oldest": "TLSv1_3"}, None, [], []),
    ],
)
def test_versions_and_ciphers(lab, options, tag, versions, ciphers):
    site = lab.site(https=False)
    lab.listen(site.address, http=False, https=lab.ca.issue(site.name).context(**options))
    result = lab.examine(site.name)
    scan = result.sslscan_web
    assert (faults(result), result.unmeasured) == ({tag} - {None}, {})
    assert (scan.obsolete_versions, sorted(scan.weak_ciphers)) == (versions, ciphers)


def server_hello(version, suite):
    body = struct.pack("!H32xB4xHx", version, 4, suite)
    return struct.pack("!BHHI", 22, version, len(body) + 4, 2 << 24 | len(body)) + body


def behind_a_proxy(lab, answer):
    """A site at which `answer(version, suites)` replies to our own hellos. OpenSSL gets the others."""
    real = lab.site()
    site = lab.site(https=False)

    async def pipe(reader, writer):
        while data := await reader.read(65536):
            writer.write(data)
        writer.close()

    async def proxy(reader, writer):
        first = await reader.read(65536)
        version, session_id_length, length = struct.unpack_from("!9xH32xBH", first)
        if session_id_length:
            upstream = await asyncio.open_connection(real.address, lab.web.https_port)
            upstream[1].write(first)
            await asyncio.gather(pipe(reader, upstream[1]), pipe(upstream[0], writer), return_exceptions=True)
        elif data := answer(version, struct.unpack_from(f"!{length // 2}H", first, 46)):
            writer.write(data)
        else:
            await reader.read()
        writer.close()

    lab.serve(site.address, lab.web.https_port, proxy)
    return site


def test_what_openssl_no_longer_offers_is_found(lab):
    def museum(version, suites):
        known = [suite for suite in (0x05, 0x0A) if suite in suites]
        return server_hello(version, known[0]) if known else b"\x15\3\1\0\2\2\x28"

    scan = lab.examine(behind_a_proxy(lab, museum).name).sslscan_web
    assert (scan.obsolete_versions, scan.weak_ciphers) == (["TLSv1.1", "TLSv1", "SSLv3"], ["RC4", "3DES"])


@pytest.mark.parametrize("answer", [None, b"not a TLS record"])
def test_an_offer_without_a_clear_answer_is_not_measured(lab, answer):
    result = lab.examine(behind_a_proxy(lab, lambda *_: answer).name, settings=IMPATIENT)
    assert (faults(result), list(result.unmeasured.values())) == (set(), [["tls05", "tls06"]])


@settings(derandomize=True, max_examples=100, database=None, deadline=None)
@given(st.integers(1, 45), st.booleans())
def test_a_hello_may_come_in_pieces_and_after_a_warning(cut, warned):
    message = server_hello(hello.TLS10, 5)[5:]
    records = [b"\x16\3\1" + len(part).to_bytes(2) + part for part in (message[:cut], message[cut:])]
    data = b"\x15\3\1\0\2\1\x70" * warned + b"".join(records)
    assert hello.choice_in(data) == (hello.TLS10, 5)
    with pytest.raises(EOFError):
        hello.choice_in(data[:cut])
