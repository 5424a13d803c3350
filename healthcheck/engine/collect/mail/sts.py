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
from healthcheck.names import child_of

POLICY_BYTES = 65_536
LONGEST_AGE = 31_557_600
TRY_LATER = (429, 503)
_ID = re.compile(r"[A-Za-z0-9]{1,32}")
_AGE = re.compile(r"[0-9]{1,10}")
_MX = re.compile(r"(?:\*\.)?[a-z0-9-]++(?:\.[a-z0-9-]++)*+")


class BadPolicy(Exception):
    """Senders would go on as if there were none. The message says why."""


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
                raise BadPolicy("the record has no id= of 1 to 32 letters and digits")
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
            raise BadPolicy("its web server has no valid certificate")
        if response.turned_away:
            raise NotMeasured("the MTA-STS web server turned us away")
        if response.failure:
            raise BadPolicy(f"its web server {response.failure}")
        if response.unmeasured or response.status in TRY_LATER:
            raise NotMeasured(response.unmeasured or "the MTA-STS web server asks us to come back later")
        if response.status != 200:
            raise BadPolicy(f"its web server answers with status {response.status}, not 200")
        if response.content_type != "text/plain":
            raise BadPolicy("it is not served as text/plain")
        if not response.complete:
            raise NotMeasured("the MTA-STS policy did not end within our limits")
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
        raise BadPolicy("it has no line `version: STSv1`")
    if mode not in ("enforce", "testing", "none"):
        raise BadPolicy("its mode is not enforce, testing or none")
    if not _AGE.fullmatch(age) or int(age) > LONGEST_AGE:
        raise BadPolicy(f"its max_age is not a number up to {LONGEST_AGE}")
    if mode != "none" and not patterns:
        raise BadPolicy("it has no mx line")
    for pattern in patterns:
        if not _MX.fullmatch(pattern):
            raise BadPolicy(f"{pattern[:80]!r} is not a host name, with or without a leading `*.`")
    return MtaSts("valid", record, mode=mode, max_age=int(age), mx=patterns)
