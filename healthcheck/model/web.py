"""The `webinfo`, `whatweb`, `sslscan_web` and `pageanalyze` sections. None means that we never found out."""

from typing import Literal

from msgspec import Struct

from healthcheck.model.routes import Routes
from healthcheck.model.takeover import Takeover
from healthcheck.model.web_reasons import CertificateReason

Distrust = Literal["self-signed", "unknown issuer", "invalid chain"]
DISTRUST_REASONS: dict[Distrust, CertificateReason] = {
    "self-signed": CertificateReason.SELF_SIGNED,
    "unknown issuer": CertificateReason.UNKNOWN_ISSUER,
    "invalid chain": CertificateReason.INVALID_CHAIN,
}
FailureKind = Literal["refused", "silent", "broken", "handshake", "protocol", "no-address", "redirect"]
CONNECTION_FAILURES = ("refused", "silent", "broken")  # which may pass, or lie on the way to the server
OBSOLETE_VERSIONS = ("SSLv3", "TLSv1", "TLSv1.1")
DateStatus = Literal["in-date", "expiring", "expired", "not-yet-valid"]
EXPIRING_SECONDS = 14 * 86400
EXPIRING_SHARE = 0.1  # of its life, by when even a certificate that lives for days should have been renewed


def host_of(url: str) -> str:
    """The host of a stored URL, which has no credentials, with its port if it names one."""
    return url.split("/")[2]


class Certificate(Struct, omit_defaults=True):
    """A server's certificate. Trust, name and dates are judged apart: an expired one may be trusted."""

    subject: str
    issuer: str
    not_after: float
    trusted: bool | None = None
    name_matches: bool | None = None
    not_before: float | None = None
    distrust: Distrust | None = None
    names: tuple[str, ...] = ()  # the first few
    key_type: str | None = None
    key_bits: int | None = None
    signature_hash: str | None = None
    sha256: str | None = None

    def dates_at(self, time: float) -> DateStatus:
        """A certificate is expiring once it is both in its last 14 days and in the last tenth of its life."""
        begins, ends = self.not_before or 0, self.not_after
        if time < begins:
            return "not-yet-valid"
        if time > ends:
            return "expired"
        overdue = ends - time < min(EXPIRING_SECONDS, (ends - begins) * EXPIRING_SHARE)
        return "expiring" if overdue else "in-date"

    def faults_at(self, time: float) -> list[CertificateReason]:
        """Why clients refuse the certificate for the host's name."""
        dates = self.dates_at(time)
        faults = {
            DISTRUST_REASONS[self.distrust or "invalid chain"]: self.trusted is False,
            CertificateReason.OTHER_NAME: not self.name_matches,
            CertificateReason.EXPIRED: dates == "expired",
            CertificateReason.NOT_YET_VALID: dates == "not-yet-valid",
        }
        return [fault for fault, found in faults.items() if found]

    def valid_at(self, time: float) -> bool | None:
        """Whether clients accept the certificate for the host's name."""
        return False if self.faults_at(time) else self.trusted


class Hsts(Struct, omit_defaults=True):
    header: str
    max_age: int | None = None  # None if the header is invalid
    include_subdomains: bool = False
    preload: bool = False


class Visit(Struct, omit_defaults=True):
    """A fetch of a front page. `ip` and `issuer` are of its first request, the rest of its last answer."""

    url: str
    ip: str | None = None
    response_code: int | None = None
    type: str | None = None  # the server software
    version: str | None = None
    content_type: str | None = None
    charset: str | None = None
    failure: str | None = None  # their fault
    unmeasured: str | None = None  # ours
    raw_type: str | None = None  # the Server header
    content_length: int | None = None  # after decompression
    truncated: bool = False  # only that much of the body was read
    redirect_count: int = 0
    redirect_urls: list[str] = []
    ending_tld: str | None = None
    issuer: str | None = None
    failure_kind: FailureKind | None = None  # also "silent" if it is unmeasured as too slow
    turned_away: bool = False  # by a status, a firewall's challenge or a demand for a client certificate
    unsafe_url: str | None = None  # the first on the way whose certificate or TLS version browsers refuse

    @property
    def final_url(self) -> str:
        return self.redirect_urls[-1] if self.redirect_urls else self.url


class SecurityTxt(Struct, omit_defaults=True):
    status: Literal["valid", "invalid", "absent", "unmeasured"]
    reason: str | None = None  # why it is invalid or unmeasured
    expires: float | None = None
    without_https: bool = False  # whether that is all that makes it invalid


class OtherAddress(Struct, omit_defaults=True):
    """A front page at another address of its host than that of its visit. `works` is as it does there."""

    url: str
    ip: str
    status: Literal["works", "fails", "differs", "unmeasured"]
    reason: str | None = None
    failure_kind: FailureKind | None = None


class Ipv6(Struct, omit_defaults=True):
    """The worst of what `www.` and the apex do over IPv6."""

    status: Literal["works", "fails", "differs", "absent", "unmeasured"]
    ip: str | None = None
    reason: str | None = None


class WebInfo(Struct, omit_defaults=True):
    """The `webinfo` section. The main host, of `http` and `https`, is `www.` if that has an address."""

    http: Visit | None = None
    https: Visit | None = None
    https_works: bool | None = None  # it answers, with a certificate and a version that browsers accept
    redirects_to_https: bool | None = None
    hsts: bool | None = None
    host: str | None = None
    apex_http: Visit | None = None  # if the main host is `www.`, and the apex has an address too
    apex_https: Visit | None = None
    hsts_policy: Hsts | None = None
    security_headers: list[str] | None = None  # those in force, if the front page is the domain's own HTML
    robots_txt: bool | None = None
    security_txt: SecurityTxt | None = None
    ipv6: Ipv6 | None = None
    other_addresses: list[OtherAddress] = []
    apex_hsts_policy: Hsts | None = None
    takeover: Takeover | None = None  # None if there is no risk
    routes: Routes | None = None  # None without rpki.file
    asn: dict[str, int] = {}  # of the addresses visited, where it is known

    def visits(self) -> list[Visit]:
        return [visit for visit in (self.https, self.http, self.apex_https, self.apex_http) if visit]

    def pairs(self) -> list[tuple[Visit, Visit]]:
        """The visits by HTTP and by HTTPS to each host."""
        pairs = (self.http, self.https), (self.apex_http, self.apex_https)
        return [(http, https) for http, https in pairs if http and https]


class WhatWeb(Struct, omit_defaults=True):
    target: str
    title: str | None = None
    technologies: list[str] = []
    http_status: int | None = None


class TlsScan(Struct, omit_defaults=True):
    name: str
    ip: str | None = None
    version: str | None = None
    certificate: Certificate | None = None
    cipher: str | None = None
    issuers: list[Certificate] = []  # the rest of the chain, as it was sent; empty in `others`
    chain_incomplete: bool = False  # it is trusted only with an issuer that we had to fetch
    obsolete_versions: list[str] = []  # those accepted
    weak_ciphers: list[str] = []  # the kinds accepted
    unmeasured: dict[str, str] = {}  # "certificate", "versions", "ciphers" or "handshakes": why it is unknown
    apex: "TlsScan | None" = None  # the apex's handshake, if `name` is `www.`
    others: "list[TlsScan]" = []  # those along redirects, and those that differ at other addresses

    def handshakes(self) -> "list[TlsScan]":
        return [self, *([self.apex] if self.apex else []), *self.others]


class PageAnalysis(Struct, omit_defaults=True):
    url: str
    total_requests: int = 0
    total_bytes: int = 0  # of bodies, as sent
    decoded_bytes: int = 0
    compressed_resources: int = 0
    external_resources: int = 0
    mime: dict[str, int] = {}
    external_hosts: list[str] = []
    mixed_content: list[str] = []  # URLs, the first few of each list
    broken: list[str] = []
    uncompressed: list[str] = []
    partial: str | None = None  # why the totals are lower bounds
    markup_cut: bool = False  # whether it may have links that we did not see
