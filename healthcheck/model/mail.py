"""The `dkim` section (mail policy in DNS) and the `mailservers` section."""

from typing import Literal

from msgspec import Struct

from healthcheck.model.web import Certificate

Status = Literal["valid", "invalid", "absent", "unmeasured"]


class Policy(Struct, omit_defaults=True):
    status: Status
    record: str | None = None
    reason: str | None = None  # why it is invalid or unmeasured


class Dmarc(Policy, omit_defaults=True):
    policy: str | None = None  # the policy that applies: none, quarantine or reject


class MtaSts(Policy, omit_defaults=True):
    mode: str | None = None


class MailPolicy(Struct, omit_defaults=True):
    spf: Policy
    dmarc: Dmarc
    mta_sts: MtaSts
    tls_rpt: Policy


class MailServer(Struct, omit_defaults=True):
    """None means that we never found out."""

    name: str
    ip: str | None = None
    banner: str | None = None
    starttls: bool | None = None
    tls_version: str | None = None
    certificate: Certificate | None = None
    dane: Literal["match", "mismatch", "absent"] | None = None
    unmeasured: str | None = None
