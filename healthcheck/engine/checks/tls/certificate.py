from collections.abc import Iterator
from time import gmtime, strftime, time

from healthcheck.engine.checks.causes import web as kinds
from healthcheck.engine.checks.registry import Inapplicable, check, collected
from healthcheck.engine.checks.tags import Observations, Tags, error, info, notice, warning
from healthcheck.errors import NotMeasured
from healthcheck.model.result import Result
from healthcheck.model.web import DISTRUST_REASONS, Certificate, TlsScan
from healthcheck.model.web_reasons import CertificateReason

FEWEST_BITS = {"RSA": 2048, "DSA": 2048, "EC": 224}
WEAK_HASHES = ("md5", "sha1")


def scans_of(result: Result) -> Iterator[TlsScan]:
    """Each handshake that a visitor may meet. Raises NotMeasured last, if one is missing."""
    if result.sslscan_web is None:
        raise Inapplicable
    yield from result.sslscan_web.handshakes()
    if reason := result.sslscan_web.unmeasured.get("handshakes"):
        raise NotMeasured(reason)


def _certificates(result: Result) -> Iterator[tuple[TlsScan, Certificate, dict[str, str | None]]]:
    """Each with the arguments that name its server. Raises NotMeasured last, if one could not be read."""
    unread = None
    for scan in scans_of(result):
        if scan.certificate:
            yield scan, scan.certificate, {"host": scan.name, "ip": scan.ip}
        else:
            unread = scan.unmeasured["certificate"]
    if unread:
        raise NotMeasured(unread)


class Trust(Tags, prefix="CERT_"):
    TRUSTED = info("The certificate of {host} is trusted, and issued by {issuer}.")
    SELF_SIGNED = error(
        "The certificate of {host} is self-signed.",
        title="The web certificate is self-signed",
        cause=kinds.UNTRUSTED_CERTIFICATE,
    )
    UNTRUSTED = error(
        "The certificate of {host}, issued by {issuer}, is not trusted: {reason}.",
        cause=kinds.UNTRUSTED_CERTIFICATE,
    )
    CHAIN_INCOMPLETE = warning(
        "{host} does not send all the issuers of its certificate.", cause=kinds.INCOMPLETE_CHAIN
    )


@check(
    "tls01",
    Trust,
    area="tls",
    version=1,
    needs=[collected],
    cites="RFC 5280 §6; RFC 8446 §4.4.2",
    reproduce=kinds.SHOW_HANDSHAKE,
)
def trust(result: Result) -> Observations:
    """The server sends a chain that leads to a trusted root."""
    unknown = None
    for scan, certificate, where in _certificates(result):
        if certificate.trusted is None:
            unknown = scan.unmeasured["certificate"]
        elif certificate.distrust == "self-signed":
            yield Trust.SELF_SIGNED(**where)
        elif certificate.distrust:
            yield Trust.UNTRUSTED(
                **where, issuer=certificate.issuer, reason=DISTRUST_REASONS[certificate.distrust]
            )
        elif scan.chain_incomplete:
            yield Trust.CHAIN_INCOMPLETE(**where)
        else:
            yield Trust.TRUSTED(**where, issuer=certificate.issuer)
    if unknown:
        raise NotMeasured(unknown)


class Name(Tags, prefix="CERT_"):
    NAME_MATCHES = info("The certificate of {host} is for that name.")
    NAME_MISMATCH = error(
        "The certificate of {host} is not for that name. Its subjectAltName lists: {name_list}.",
        cause=kinds.WRONG_NAME_CERTIFICATE,
    )


@check(
    "tls02",
    Name,
    area="tls",
    version=1,
    needs=[collected],
    cites="RFC 9525 §6",
    reproduce=kinds.SHOW_CERTIFICATE + " -subject -ext subjectAltName",
)
def name_match(result: Result) -> Observations:
    """The certificate is for the host's name."""
    for _, certificate, where in _certificates(result):
        if certificate.name_matches:
            yield Name.NAME_MATCHES(**where)
        else:
            yield Name.NAME_MISMATCH(**where, name_list=certificate.names or ["-"])


class Dates(Tags, prefix="CERT_"):
    IN_DATE = info("The certificate of {host} is valid until {date}.")
    EXPIRES_SOON = notice("The certificate of {host} expires on {date}.", cause=kinds.EXPIRING_CERTIFICATE)
    EXPIRED = error("The certificate of {host} expired on {date}.", cause=kinds.EXPIRED_CERTIFICATE)
    NOT_YET_VALID = error(
        "The certificate of {host} is not valid until {date}.", cause=kinds.EARLY_CERTIFICATE
    )


@check(
    "tls03",
    Dates,
    area="tls",
    version=1,
    needs=[collected],
    cites="RFC 5280 §4.1.2.5",
    reproduce=kinds.SHOW_CERTIFICATE + " -dates",
)
def dates(result: Result) -> Observations:
    """The certificate is valid now, and not about to expire."""
    tags = {"in-date": Dates.IN_DATE, "expiring": Dates.EXPIRES_SOON, "expired": Dates.EXPIRED}
    for _, certificate, where in _certificates(result):
        status = certificate.dates_at(time())
        if status == "not-yet-valid":
            yield Dates.NOT_YET_VALID(**where, date=_date(certificate.not_before or 0))
        else:
            yield tags[status](**where, date=_date(certificate.not_after))


class Strength(Tags, prefix="CERT_"):
    KEY_OK = info("The certificate of {host} has a strong enough {algorithm} key.")
    WEAK_KEY = error(
        "The certificate of {host} has an {algorithm} key of only {bits} bits.",
        title="The web certificate's key is too short",
        cause=kinds.WEAK_CERTIFICATE,
    )
    WEAK_SIGNATURE = error(
        "The certificate of {host} is signed with {algorithm}.",
        title="The web certificate has a weak signature",
        cause=kinds.WEAK_CERTIFICATE,
    )


@check(
    "tls04",
    Strength,
    area="tls",
    version=1,
    needs=[collected],
    cites="RFC 9325 §4.5",
    reproduce=kinds.SHOW_CERTIFICATE + " -text",
)
def strength(result: Result) -> Observations:
    """The certificate's key and signature are strong enough."""
    unknown = False
    for _, certificate, where in _certificates(result):
        algorithm, bits = certificate.key_type, certificate.key_bits
        if certificate.signature_hash in WEAK_HASHES:
            yield Strength.WEAK_SIGNATURE(**where, algorithm=certificate.signature_hash)
        if algorithm is None or (algorithm in FEWEST_BITS and bits is None):
            unknown = True
        elif (bits or 0) < FEWEST_BITS.get(algorithm, 0):
            yield Strength.WEAK_KEY(**where, algorithm=algorithm, bits=bits)
        else:
            yield Strength.KEY_OK(**where, algorithm=algorithm)
    if unknown:
        raise NotMeasured(CertificateReason.UNKNOWN_KEY)


def _date(moment: float) -> str:
    return strftime("%Y-%m-%d", gmtime(moment))
