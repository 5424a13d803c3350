"""A certificate authority for the demo and the tests. Its keys live only in memory and in temporary files."""

import ssl
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey


@dataclass(frozen=True)
class Identity:
    """A key and its certificate, with the issuers that a server sends along."""

    key: Key
    certificate: x509.Certificate
    issuers: tuple[x509.Certificate, ...] = ()

    @property
    def der(self) -> bytes:
        return self.certificate.public_bytes(Encoding.DER)

    @property
    def pem(self) -> bytes:
        """The chain."""
        return b"".join(one.public_bytes(Encoding.PEM) for one in (self.certificate, *self.issuers))

    @property
    def key_pem(self) -> bytes:
        return self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())

    def context(
        self, oldest: str = "TLSv1_2", newest: str = "TLSv1_3", ciphers: str = "DEFAULT"
    ) -> ssl.SSLContext:
        """A server's context."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_ciphers(f"{ciphers}:@SECLEVEL=0")
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            context.minimum_version, context.maximum_version = ssl.TLSVersion[oldest], ssl.TLSVersion[newest]
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(self.key_pem + self.pem)
            context.load_cert_chain(file.name)
        return context


class Authority:
    """A root, whose `pem` goes in the file that tls.ca_file names, or with `parent` an intermediate."""

    def __init__(
        self, name: str = "Demo Root", parent: Self | None = None, days: tuple[int, int] = (-900, 900)
    ) -> None:
        signs = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        extensions = [x509.BasicConstraints(ca=True, path_length=None), signs]
        self.identity: Identity = _certify(name, parent.identity if parent else None, days, None, extensions)
        self.pem = self.identity.pem

    def issue(
        self,
        *names: str,
        days: tuple[int, int] = (-1, 90),
        rsa_bits: int | None = None,
        extensions: Sequence[x509.ExtensionType] = (),
    ) -> Identity:
        """`days` are the ends of its validity, counted from now."""
        return _certify(names[0], self.identity, days, rsa_bits, [_alternative_names(names), *extensions])


def self_signed(*names: str) -> Identity:
    return _certify(names[0], None, (-1, 90), None, [_alternative_names(names)])


def _alternative_names(names: Sequence[str]) -> x509.SubjectAlternativeName:
    return x509.SubjectAlternativeName(
        x509.IPAddress(ip_address(name))
        if name.replace(".", "").isdigit() or ":" in name
        else x509.DNSName(name)
        for name in names
    )


def _certify(
    name: str,
    issuer: Identity | None,
    days: tuple[int, int],
    rsa_bits: int | None,
    extensions: Sequence[x509.ExtensionType],
) -> Identity:
    key = rsa.generate_private_key(65537, rsa_bits) if rsa_bits else ec.generate_private_key(ec.SECP256R1())
    signer = issuer.key if issuer else key
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name[:64])])
    begins, ends = (datetime.now(UTC) + timedelta(days=offset) for offset in days)
    issuer_name = issuer.certificate.subject if issuer else subject
    builder = x509.CertificateBuilder(
        issuer_name, subject, key.public_key(), x509.random_serial_number(), begins, ends
    )
    identifiers = (
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
    )
    for extension in *identifiers, *extensions:
        builder = builder.add_extension(
            extension, isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
        )
    certificate = builder.sign(signer, hashes.SHA256())
    if issuer and issuer.certificate.issuer != issuer.certificate.subject:
        return Identity(key, certificate, (issuer.certificate, *issuer.issuers))
    return Identity(key, certificate)
