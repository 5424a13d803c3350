"""A certificate is trusted if any path leads to a root."""

import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path

import certifi
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, pkcs7

from healthcheck.demo.pki import Authority, Identity
from healthcheck.demo.web import reply
from healthcheck.engine.collect.certificates import Certificates
from healthcheck.engine.collect.collector import SharedServices
from healthcheck.engine.dns.facts.network import Network
from tests.engine.collect.web.support import faults


def certify(authority, issuer, *, expired=False, url=None):
    """Another certificate for an authority's name and key."""
    own, signer = authority.identity.certificate, issuer.identity
    ends = own.not_valid_before_utc if expired else own.not_valid_after_utc
    builder = x509.CertificateBuilder(
        signer.certificate.subject, own.subject, own.public_key(), 1, own.not_valid_before_utc, ends
    ).add_extension(x509.BasicConstraints(True, None), True)
    if url:
        builder = builder.add_extension(published_at(url), False)
    return builder.sign(signer.key, hashes.SHA256())


def published_at(url):
    location = x509.UniformResourceIdentifier(url)
    return x509.AuthorityInformationAccess([x509.AccessDescription(x509.OID_CA_ISSUERS, location)])


def judged(lab, authority, *sent, extensions=()):
    site = lab.site()
    site.tls = replace(authority.issue(site.name, extensions=extensions), issuers=sent).context()
    result = lab.examine(site.name)
    return faults(result), result.impact.web


FORMS = {
    "DER": lambda certificate: certificate.public_bytes(Encoding.DER),
    "PEM": lambda certificate: certificate.public_bytes(Encoding.PEM),
    "PKCS #7": lambda certificate: pkcs7.serialize_certificates([certificate], Encoding.DER),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_intermediates_issuer_url_leads_past_a_retired_root(lab, form):
    transit, repository = Authority("Transit", lab.ca), lab.site()
    issuing = Authority("Issuing", transit)
    repository.http = {"/transit": reply(FORMS[form](transit.identity.certificate))}
    sent = (
        certify(issuing, transit, url=f"http://{repository.name}/transit"),
        certify(transit, Authority("Retired"), url=f"http://{repository.name}/gone"),
    )
    assert judged(lab, issuing, *sent) == ({"CERT_CHAIN_INCOMPLETE"}, "working")


def test_an_issuer_url_leads_past_an_expired_intermediate(lab):
    issuing, repository = Authority("Issuing", lab.ca), lab.site()
    repository.http = {"/issuing": reply(issuing.identity.der)}
    sent, access = certify(issuing, lab.ca, expired=True), published_at(f"http://{repository.name}/issuing")
    assert judged(lab, issuing, sent, extensions=[access]) == ({"CERT_CHAIN_INCOMPLETE"}, "working")
    assert judged(lab, issuing, sent) == ({"CERT_UNTRUSTED"}, "down")


def test_a_cross_signature_beyond_a_trusted_root_does_no_harm(lab):
    issuing, cross = Authority("Issuing", lab.ca), certify(lab.ca, Authority("Retired"), expired=True)
    assert judged(lab, issuing, issuing.identity.certificate, cross) == (set(), "working")


def key_bytes(key):
    return key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)


@cache
def rsa_key(bits):
    return rsa.generate_private_key(65537, bits)


def with_our_key(root):
    """The root byte for byte, but for its key."""
    theirs = root.public_key()
    if isinstance(theirs, rsa.RSAPublicKey):
        key = rsa_key(theirs.key_size)
        ours = key.public_key()
        if len(key_bytes(ours)) != len(key_bytes(theirs)):
            key = rsa.generate_private_key(3, theirs.key_size)
    else:
        key = ec.generate_private_key(theirs.curve)
    der = root.public_bytes(Encoding.DER).replace(key_bytes(theirs), key_bytes(key.public_key()))
    return Identity(key, x509.load_der_x509_certificate(der))


@pytest.mark.filterwarnings("ignore:Parsed a serial number")
async def test_a_chain_to_each_of_mozillas_roots_is_trusted(lab, tmp_path):
    roots = [
        with_our_key(root) for root in x509.load_pem_x509_certificates(Path(certifi.where()).read_bytes())
    ]
    (tmp_path / "roots.pem").write_bytes(b"".join(root.pem for root in roots))
    network = Network(lab.tree.settings({"tls.ca_file": str(tmp_path / "roots.pem")}), None)
    with warnings.catch_warnings(action="error"):  # as a later `cryptography` will, for serial number 0
        certificates = Certificates(SharedServices(network, None))
    authority, rejected = Authority(), []
    for authority.identity in roots:
        if not certificates.describe((authority.issue("a.test").der,), "a.test").trusted:
            rejected.append(authority.identity.certificate.subject)
    network.close()
    assert len(roots) > 50 and rejected == []
