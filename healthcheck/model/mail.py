"""The `dkim` section (mail policy in DNS) and the `mailservers` section."""

from typing import Literal

from msgspec import Struct

from healthcheck.model import mail_reasons  # noqa: F401 - whoever reads these sections needs their words
from healthcheck.model.routes import Routes
from healthcheck.model.takeover import Takeover
from healthcheck.model.web import Certificate

Status = Literal["valid", "invalid", "absent", "unmeasured"]
TlsaStatus = Literal["secure", "unusable", "insecure", "bogus", "absent"]
NULL_MX = "."


class Exchanger(Struct, omit_defaults=True):
    """An MX record."""

    name: str
    preference: int
    addresses: list[str] = []
    alias: bool = False
    unresolvable: str | None = None  # why senders get no address, though the host may have one
    unmeasured: str | None = None  # why addresses may be missing

    @property
    def is_address(self) -> bool:
        """Whether an IP address stands where a name must. No top-level domain is a number."""
        return self.name.rstrip("]").rpartition(".")[2].isdigit() or ":" in self.name


class Policy(Struct, omit_defaults=True):
    status: Status
    record: str | None = None
    reason: str | None = None  # why it is invalid or unmeasured


class Spf(Policy, omit_defaults=True):
    lookups: int | None = None  # the terms that count towards the limit, in included records too
    others: Literal["pass", "neutral", "softfail", "fail"] | None = None  # the result for unlisted senders


class Dmarc(Policy, omit_defaults=True):
    policy: str | None = None  # the policy that applies: none, quarantine or reject
    inherited_from: str | None = None
    reports: bool = False  # whether it asks for aggregate reports
    unauthorised: list[str] = []  # other domains that are to get reports, and have not agreed
    unverified: str | None = None  # why we could not find out whether one has
    ignored: list[str] = []  # tags and records that receivers pass over as malformed
    obsolete: list[str] = []  # tags of RFC 7489 that RFC 9989 has dropped


class MtaSts(Policy, omit_defaults=True):
    mode: str | None = None
    max_age: int | None = None
    mx: list[str] = []

    def allows(self, host: str) -> bool:
        return host in self.mx or f"*.{host.partition('.')[2]}" in self.mx

    def forbids(self, host: str) -> bool:
        """Whether senders that obey the policy deliver nothing to the MX host."""
        return self.mode == "enforce" and not self.allows(host)


class Caa(Policy, omit_defaults=True):
    inherited_from: str | None = None
    issuers: list[str] = []


class DkimKey(Policy, omit_defaults=True):
    """The DKIM key at one selector. A revoked key is `absent`."""

    algorithm: str | None = None
    bits: int | None = None


class MailPolicy(Struct, omit_defaults=True):
    spf: Spf
    dmarc: Dmarc
    mta_sts: MtaSts
    tls_rpt: Policy
    caa: Caa | None = None
    mx: list[Exchanger] | None = None  # by preference; None if not measured
    mx_unresolvable: bool = False  # whether every server refuses the MX records, or they are bogus
    keys: dict[str, DkimKey] = {}  # by selector; a domain may have others that we cannot guess
    adsp: str | None = None
    spf_real: str | None = None  # a record of the obsolete type SPF
    unmeasured: dict[str, str] = {}  # why, for mx, adsp and spf_real
    takeover: Takeover | None = None  # None if there is no risk
    routes: Routes | None = None  # to the MX hosts; None without rpki.file

    @property
    def receives_no_mail(self) -> bool:
        return self.mx is not None and all(host.name == NULL_MX for host in self.mx)


class MailServer(Struct, omit_defaults=True):
    """One address of an MX host, as a sender meets it. None means that we never found out."""

    name: str
    ip: str | None = None
    banner: str | None = None
    starttls: bool | None = None
    tls_version: str | None = None
    cipher: str | None = None
    certificate: Certificate | None = None
    tlsa: TlsaStatus | None = None
    dane: Literal["match", "mismatch", "absent"] | None = None
    mx_signed: bool | None = None  # whether the domain's MX records validate; only beside TLSA records
    mx_bogus: bool = False  # whether they fail validation, so that senders never learn of the server
    sts_enforced: bool = False  # whether the domain's MTA-STS policy demands a valid certificate
    sts_unlisted: bool = False  # whether that policy leaves the host out
    unreachable: str | None = None  # how connecting failed, from a host that gets through on the port
    tls_failure: str | None = None  # why STARTTLS, though offered, does not work
    unmeasured: str | None = None  # why the visit ended early, through no proven fault of theirs
    interrupted: bool = False  # whether it took the connection, and then fell silent or hung up

    @property
    def seems_up(self) -> bool:
        """Whether senders may be talking to the server, so that no verdict is whole without it."""
        return not self.unreachable and (self.ip is None or self.banner is not None or self.interrupted)
