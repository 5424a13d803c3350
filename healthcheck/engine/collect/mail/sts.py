"""MTA-STS: the record that announces a policy, and the policy itself (RFC 8461 §3)."""

import re
from time import time

from healthcheck.engine.collect.certificates import Certificates
from healthcheck.engine.collect.collector import Service, SharedServices
from healthcheck.engine.collect.mail.lookups import texts
from healthcheck.engine.collect.mail.taglist import announced
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import MtaSts
from healthcheck.model.mail_reasons import RecordReason, StsReason
from healthcheck.names import child_of

POLICY_BYTES = 65_536
LONGEST_AGE = 31_557_600
_ID = re.compile(r"[A-Za-z0-9]{1,32}")
_AGE = re.compile(r"[0-9]{1,10}")
_MX = re.compile(r"(?:\*\.)?[a-z0-9-]++(?:\.[a-z0-9-]++)*+")


class BadPolicy(Exception):
    """Senders would go on as if there were none. The message is the reason."""


class StsPolicies(Service):
    def __init__(self, services: SharedServices) -> None:
        super().__init__(services)
        self._certificates = services.get(Certificates)

    async def policy(self, zone: Zone) -> MtaSts:
        """The domain's MTA-STS policy (a fact)."""
        record = None
        try:
            found, tags = announced(await texts(zone, child_of(zone.name, "_mta-sts")), "v=STSv1")
            record = found.record
            if found.status != "valid":
                return MtaSts(found.status, record, found.reason)
            if not _ID.fullmatch(tags.get("id", "")):
                raise BadPolicy(RecordReason.STS_BAD_ID)
            return parse_policy(record, await self._fetch(zone))
        except BadPolicy as fault:
            return MtaSts("invalid", record, str(fault))
        except NotMeasured as reason:
            return MtaSts("unmeasured", record, str(reason))

    async def _fetch(self, zone: Zone) -> str:
        from healthcheck.engine.collect.http import Browser, Client  # slow to import, and few domains need it

        host = child_of(zone.name, "mta-sts")
        with Browser(self.services.get(Client), zone) as browser:
            response = await browser.get(f"https://{host}/.well-known/mta-sts.txt", POLICY_BYTES)
        shake = response.handshake
        if shake and not self._certificates.describe(shake.chain, host).valid_at(time()):
            raise BadPolicy(StsReason.BAD_CERTIFICATE)
        if response.turned_away:
            raise NotMeasured(StsReason.TURNED_AWAY)
        if response.failure:
            raise BadPolicy(StsReason.NOT_SERVED(reason=response.failure))
        if response.unmeasured:
            raise NotMeasured(response.unmeasured)
        if response.status != 200:
            raise BadPolicy(StsReason.BAD_STATUS(status=response.status))
        if response.content_type != "text/plain":
            raise BadPolicy(StsReason.NOT_PLAIN_TEXT)
        if not response.complete:
            raise NotMeasured(StsReason.TOO_LONG)
        return response.body.decode(errors="replace")


def parse_policy(record: str | None, text: str) -> MtaSts:
    """Read a policy file, or raise BadPolicy. Unknown fields and repeats of a field are ignored."""
    fields: dict[str, list[str]] = {}
    for line in text.split("\n"):
        name, _, value = line.partition(":")
        fields.setdefault(name, []).append(value.strip(" \t\r"))
    version, mode, age = (fields.get(name, [""])[0] for name in ("version", "mode", "max_age"))
    patterns = [pattern.lower() for pattern in fields.get("mx", ())]
    if version != "STSv1":
        raise BadPolicy(StsReason.NO_VERSION)
    if mode not in ("enforce", "testing", "none"):
        raise BadPolicy(StsReason.BAD_MODE)
    if not _AGE.fullmatch(age) or int(age) > LONGEST_AGE:
        raise BadPolicy(StsReason.BAD_MAX_AGE(limit=LONGEST_AGE))
    if mode != "none" and not patterns:
        raise BadPolicy(StsReason.NO_MX)
    for pattern in patterns:
        if not _MX.fullmatch(pattern):
            raise BadPolicy(StsReason.BAD_MX(pattern=pattern[:80]))
    return MtaSts("valid", record, mode=mode, max_age=int(age), mx=patterns)
