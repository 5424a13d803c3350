"""What a certificate chain says, and whether a browser would trust it."""

import re
import warnings
from base64 import b64decode
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import certifi
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.utils import CryptographyDeprecationWarning
from cryptography.x509 import verification
from cryptography.x509.oid import ExtendedKeyUsageOID
from msgspec.structs import replace

from healthcheck.cache import Cache
from healthcheck.engine.collect.collector import Service, SharedServices
from healthcheck.engine.collect.handshake import MOST_CERTIFICATES, Chain
from healthcheck.errors import BadInput, NotMeasured
from healthcheck.model.web import Certificate, Distrust
from healthcheck.model.web_reasons import CertificateReason

X = TypeVar("X", bound=x509.ExtensionType)

KEPT_NAMES, LONGEST_TEXT = 5, 300
KEEP_SECONDS = 600
UNREADABLE = (
    ValueError,
    TypeError,
    x509.InvalidVersion,
    x509.DuplicateExtension,
    x509.UnsupportedGeneralNameType,
)
KEY_TYPES = {
    x509.PublicKeyAlgorithmOID.RSAES_PKCS1_v1_5: "RSA",
    x509.PublicKeyAlgorithmOID.RSASSA_PSS: "RSA",
    x509.PublicKeyAlgorithmOID.EC_PUBLIC_KEY: "EC",
    x509.PublicKeyAlgorithmOID.DSA: "DSA",
    x509.PublicKeyAlgorithmOID.ED25519: "Ed25519",
    x509.PublicKeyAlgorithmOID.ED448: "Ed448",
}

_PEM = re.compile(rb"-----BEGIN (?:X509 )?CERTIFICATE-----([^-]*)")
# What precedes a serial number in DER (two sequences, perhaps a version), and its first byte if it is <= 0.
_BAD_SERIAL = re.compile(
    rb"\A((?:\x30(?:\x81.|\x82..|[\0-\x7f])){2}(?:\xa0\x03...)?\x02.)(?:(?<=\x01)\0|[\x80-\xff])", re.DOTALL
)

# Odd serial numbers and names in servers' certificates are nothing that our user can mend.
_COLLECTORS = r"healthcheck\.engine\.collect\."
warnings.filterwarnings("ignore", category=CryptographyDeprecationWarning, module=_COLLECTORS)
warnings.filterwarnings("ignore", message="Attribute's length", module=_COLLECTORS)
warnings.filterwarnings("ignore", message="PKCS#7 certificates could not be parsed", module=_COLLECTORS)


def _for_servers(_policy: object, _certificate: object, usage: x509.ExtendedKeyUsage | None) -> None:
    serving = ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.ANY_EXTENDED_KEY_USAGE
    if usage is not None and not any(purpose in usage for purpose in serving):
        raise ValueError("not for TLS servers")


def _signs(_policy: object, _certificate: object, usage: x509.KeyUsage | None) -> None:
    if usage is not None and not usage.key_cert_sign:
        raise ValueError("not for signing certificates")


# The library's own policies hold certificates to the rules for issuing them, which browsers do not enforce.
_ANY = verification.Criticality.AGNOSTIC
_LEAF = verification.ExtensionPolicy.permit_all().may_be_present(x509.ExtendedKeyUsage, _ANY, _for_servers)
_ISSUER = _LEAF.require_present(x509.BasicConstraints, _ANY, None).may_be_present(x509.KeyUsage, _ANY, _signs)


class Certificates(Service):
    def __init__(self, services: SharedServices) -> None:
        super().__init__(services)
        path = self.settings.tls.ca_file or certifi.where()
        try:
            roots = _roots_in(Path(path).read_bytes())
        except OSError as error:
            raise BadInput(f"setting tls.ca_file: {path}: {error.strerror}") from None
        except UNREADABLE:
            raise BadInput(f"setting tls.ca_file: {path} does not hold certificates in PEM") from None
        self._roots: dict[x509.Name, list[x509.Certificate]] = {}
        for root in roots:
            self._roots.setdefault(root.subject, []).append(root)
        self._anchor = cache(_anchor)
        self._known: Cache[tuple[bytes, bool], tuple[Certificate, frozenset[str]]] = Cache(2000)

    def describe(self, chain: Chain, host: str | None = None) -> Certificate:
        """The first certificate, judged if a host is given. Raises NotMeasured if it is unreadable."""
        key = sha256(b"".join(chain)).digest(), host is None
        if (known := self._known.get(key)) is None:
            try:
                leaf = x509.load_der_x509_certificate(chain[0])
                known = _description(leaf, chain[0])
                if host:
                    known[0].distrust = self._distrust(leaf, _readable(chain[1:]))
                    known[0].trusted = known[0].distrust is None
            except (*UNREADABLE, IndexError):
                raise NotMeasured(CertificateReason.UNREADABLE) from None
            self._known.put(key, known, KEEP_SECONDS)
        certificate, names = known
        if host is None:
            return certificate
        return replace(certificate, name_matches=host in names or "*." + host.partition(".")[2] in names)

    def proves(self, chain: Chain, host: str) -> bool:
        """Whether a trusted authority vouches that the chain's holder is the host."""
        with suppress(NotMeasured):
            certificate = self.describe(chain, host)
            return bool(certificate.trusted and certificate.name_matches)
        return False

    def _distrust(self, leaf: x509.Certificate, others: list[x509.Certificate]) -> Distrust | None:
        if self._leads_to_root(leaf, others):
            return None
        if leaf.issuer == leaf.subject:
            return "self-signed"
        issuers = {other.subject: other.issuer for other in others}
        issuer = leaf.issuer
        while issuer not in self._roots and issuer in issuers:
            issuer = issuers.pop(issuer)
        return "invalid chain" if issuer in self._roots else "unknown issuer"

    def _leads_to_root(self, leaf: x509.Certificate, others: list[x509.Certificate]) -> bool:
        roots = [
            root for name in {one.issuer for one in (leaf, *others)} for root in self._roots.get(name, ())
        ]
        if not roots:
            return False
        policy = (
            verification.PolicyBuilder()
            .store(verification.Store([*roots, *map(self._anchor, roots)]))
            .extension_policies(ca_policy=_ISSUER, ee_policy=_LEAF)
            .time(min(max(datetime.now(UTC), leaf.not_valid_before_utc), leaf.not_valid_after_utc))
        )
        try:
            policy.build_client_verifier().verify(leaf, others)  # a client verifier leaves the name to us
        except verification.VerificationError:
            return False
        return True


def load_root(der: bytes) -> x509.Certificate:
    """A trusted certificate, whose own signature nobody checks, with its serial number made positive.

    Go Daddy's root and others have serial number 0, which `cryptography` has announced that it will refuse.
    """
    return x509.load_der_x509_certificate(_BAD_SERIAL.sub(b"\\1\x01", der))


def _roots_in(pem: bytes) -> list[x509.Certificate]:
    if not (blocks := _PEM.findall(pem)):
        raise ValueError("no certificates")
    return [load_root(b64decode(block)) for block in blocks]


def _anchor(root: x509.Certificate) -> x509.Certificate:
    """A root's name, key, dates and constraints, in a certificate of our own making.

    Browsers read no more of a root (RFC 5280 §6.1.1), but the library also holds it to the rules for encoding
    a certificate, which Certum Trusted Network CA 2 and old private roots break. Nobody checks its signature.
    """
    builder = x509.CertificateBuilder(
        root.subject, root.subject, root.public_key(), 1, root.not_valid_before_utc, root.not_valid_after_utc
    ).add_extension(_extension(root, x509.BasicConstraints) or x509.BasicConstraints(True, None), True)
    for kind in x509.NameConstraints, x509.ExtendedKeyUsage, x509.KeyUsage:
        if constraint := _extension(root, kind):
            builder = builder.add_extension(constraint, False)
    return builder.sign(ec.generate_private_key(ec.SECP256R1()), hashes.SHA256())


def issuer_urls(chain: Chain) -> list[str]:
    """Where the issuers of a chain's certificates are published, that of the last certificate first."""
    urls = []
    for certificate in reversed(_readable(chain)):
        with suppress(*UNREADABLE):
            urls += [
                str(access.access_location.value)
                for access in _extension(certificate, x509.AuthorityInformationAccess) or ()
                if access.access_method == x509.OID_CA_ISSUERS
            ]
    return urls


def certificates_in(file: bytes) -> Chain:
    """The certificates in a file, which authorities publish in DER, PKCS #7 or PEM."""
    for load in (
        lambda der: [x509.load_der_x509_certificate(der)],
        pkcs7.load_der_pkcs7_certificates,
        x509.load_pem_x509_certificates,
    ):
        with suppress(*UNREADABLE, UnsupportedAlgorithm):
            return tuple(one.public_bytes(Encoding.DER) for one in load(file)[:MOST_CERTIFICATES])
    return ()


def _readable(chain: Chain) -> list[x509.Certificate]:
    certificates = []
    for der in chain:
        with suppress(*UNREADABLE):
            certificates.append(x509.load_der_x509_certificate(der))
    return certificates


def _extension(certificate: x509.Certificate, kind: type[X]) -> X | None:
    try:
        return certificate.extensions.get_extension_for_class(kind).value
    except x509.ExtensionNotFound:
        return None


def _description(certificate: x509.Certificate, der: bytes) -> tuple[Certificate, frozenset[str]]:
    """A certificate's fields and its host names, which browsers take from subjectAltName alone."""
    names = [
        str(name.value).lower()
        for name in _extension(certificate, x509.SubjectAlternativeName) or ()
        if isinstance(name, x509.DNSName | x509.IPAddress)
    ]
    described = Certificate(
        subject=certificate.subject.rfc4514_string()[:LONGEST_TEXT],
        issuer=certificate.issuer.rfc4514_string()[:LONGEST_TEXT],
        not_before=certificate.not_valid_before_utc.timestamp(),
        not_after=certificate.not_valid_after_utc.timestamp(),
        names=tuple(name[:LONGEST_TEXT] for name in names[:KEPT_NAMES]),
        key_type=KEY_TYPES.get(certificate.public_key_algorithm_oid),
        sha256=sha256(der).hexdigest(),
    )
    with suppress(UnsupportedAlgorithm):
        digest = certificate.signature_hash_algorithm
        described.signature_hash = digest.name if digest else None
        described.key_bits = getattr(certificate.public_key(), "key_size", None)
    return described, frozenset(name for name in names if not (name.startswith("*") and name.count(".") < 2))
