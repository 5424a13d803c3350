from healthcheck.engine.checks.causes import web as kinds
from healthcheck.engine.checks.registry import check, collected
from healthcheck.engine.checks.tags import Observations, Tags, error, info, warning
from healthcheck.engine.checks.tls.certificate import scans_of
from healthcheck.errors import NotMeasured
from healthcheck.model.result import Result
from healthcheck.model.web import OBSOLETE_VERSIONS, TlsScan

ENUMERATE = "nmap --script ssl-enum-ciphers -p 443 {host}"


class Versions(Tags, prefix="TLS_"):
    VERSIONS_OK = info("{host} speaks {version}, and refuses versions before TLS 1.2.")
    OBSOLETE_VERSIONS = warning("{host} still accepts {version_list}.", cause=kinds.OBSOLETE_TLS)
    ONLY_OBSOLETE = error(
        "{host} speaks nothing newer than {version}, which browsers refuse.", cause=kinds.ONLY_OBSOLETE_TLS
    )


@check(
    "tls05",
    Versions,
    area="tls",
    version=1,
    needs=[collected],
    cites="RFC 8996; RFC 7568",
    reproduce=ENUMERATE,
)
def versions(result: Result) -> Observations:
    """The server speaks TLS 1.2 or later, and nothing older."""
    scans = []
    for scan in scans_of(result):
        scans.append(scan)
        if scan.version in OBSOLETE_VERSIONS:
            yield Versions.ONLY_OBSOLETE(host=scan.name, ip=scan.ip, version=scan.version)
        elif scan.obsolete_versions:
            yield Versions.OBSOLETE_VERSIONS(host=scan.name, ip=scan.ip, version_list=scan.obsolete_versions)
    _raise_if_unmeasured(scans, "versions")
    if not any(scan.version in OBSOLETE_VERSIONS or scan.obsolete_versions for scan in scans):
        yield Versions.VERSIONS_OK(host=scans[0].name, ip=scans[0].ip, version=scans[0].version)


class Ciphers(Tags, prefix="TLS_"):
    CIPHERS_OK = info("{host} refuses weak ciphers.")
    WEAK_CIPHERS = warning("{host} accepts weak ciphers: {cipher_list}.", cause=kinds.WEAK_CIPHERS)


@check(
    "tls06",
    Ciphers,
    area="tls",
    version=1,
    needs=[collected],
    cites="RFC 9325 §4.1; RFC 7465",
    reproduce=ENUMERATE,
)
def ciphers(result: Result) -> Observations:
    """The server refuses NULL, anonymous, export, DES, RC4 and 3DES ciphers."""
    scans = []
    for scan in scans_of(result):
        scans.append(scan)
        if scan.weak_ciphers:
            yield Ciphers.WEAK_CIPHERS(host=scan.name, ip=scan.ip, cipher_list=scan.weak_ciphers)
    _raise_if_unmeasured(scans, "ciphers")
    if not any(scan.weak_ciphers for scan in scans):
        yield Ciphers.CIPHERS_OK(host=scans[0].name, ip=scans[0].ip)


def _raise_if_unmeasured(scans: list[TlsScan], aspect: str) -> None:
    for scan in scans:
        if reason := scan.unmeasured.get(aspect):
            raise NotMeasured(reason)
