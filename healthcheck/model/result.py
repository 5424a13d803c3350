"""The document that a run stores for one domain."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from healthcheck.model.cause import Cause
from healthcheck.model.dns import Dns
from healthcheck.model.finding import RANK, Finding, Level
from healthcheck.model.impact import Impact
from healthcheck.model.mail import MailPolicy, MailServer
from healthcheck.model.reason import in_words, with_args
from healthcheck.model.web import PageAnalysis, TlsScan, WebInfo, WhatWeb

DNS = "dnscheck"  # the DNS collector
# The fields of a result that each collector fills in, and those that hold findings.
SECTIONS = {
    DNS: ("dns",),
    "mail": ("dkim",),
    "smtp": ("mailservers",),
    "web": ("webinfo", "whatweb"),
    "tls": ("sslscan_web",),
    "page": ("pageanalyze",),
    "geoip": ("geoip",),
}
FINDINGS = "dnscheck", "mailcheck", "webcheck"


class Place(Struct, omit_defaults=True, gc=False):
    """An entry of the `geoip` section."""

    type: Literal["nameserver", "mailserver", "webserver"]
    name: str
    address: str
    ipversion: int
    asn: tuple[int, ...] | None = None
    asname: str | None = None
    code: str | None = None  # ISO 3166 country code
    country: str | None = None
    city: str | None = None
    latitude: float | None = None
    longitude: float | None = None


class Result(Struct, omit_defaults=True):
    """A section is None if its collector did not run.

    A test case of a collector that ran has passed if it has no finding of NOTICE or above and is in
    neither `unmeasured` nor `inapplicable`.
    """

    domain: str
    testrun: int
    start: float
    finish: float

    failed: str | None = None  # why gathering never succeeded; there are no sections then
    excluded: str | None = None  # the level of the opt-out that kept us from some or all of it
    partial: str | None = None  # which budget ran out
    unmeasured: dict[str, list[str]] = {}  # code: the test cases and collectors that it kept from a verdict
    inapplicable: list[str] = []  # test cases
    skipped: list[str] = []  # why some servers were left out of test cases that did run
    reason_args: dict[str, list[dict[str, str]]] = {}  # the arguments that the codes above occurred with
    looked_again: dict[str, list[str]] = {}  # collector: the kinds of failure that made us repeat it
    intermittent: dict[str, list[str]] = {}  # test case: the tags of faults that came and went between looks

    impact: Impact | None = None
    causes: list[Cause] | None = None  # worst first; None only in a document of format 1

    dns: Dns | None = None
    dnscheck: list[Finding] | None = None
    dkim: MailPolicy | None = None
    mailservers: list[MailServer] | None = None
    mailcheck: list[Finding] | None = None
    webinfo: WebInfo | None = None
    whatweb: list[WhatWeb] | None = None
    sslscan_web: TlsScan | None = None
    pageanalyze: PageAnalysis | None = None
    webcheck: list[Finding] | None = None
    geoip: list[Place] | None = None

    def findings(self) -> Iterator[Finding]:
        for section in (self.dnscheck, self.mailcheck, self.webcheck):
            yield from section or ()

    def reasons(self, code: str) -> list[str]:
        """A code of `unmeasured`, `skipped` or `partial`, once for each set of its arguments."""
        return [with_args(code, args) for args in self.reason_args.get(code, [{}])]

    def in_words(self, code: str) -> str:
        """A code of `unmeasured`, `skipped` or `partial`, for display."""
        return "; ".join(in_words(reason) for reason in self.reasons(code))

    def worst_level(self) -> Level | None:
        return max((finding.level for finding in self.findings()), key=RANK.__getitem__, default=None)
