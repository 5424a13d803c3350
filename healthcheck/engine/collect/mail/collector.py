"""Gathers a domain's mail policies into the `dkim` section."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

from healthcheck.engine.collect.collector import Collector, SharedServices
from healthcheck.engine.collect.mail.caa import caa
from healthcheck.engine.collect.mail.dkim import dkim_keys
from healthcheck.engine.collect.mail.dmarc import dmarc
from healthcheck.engine.collect.mail.hosts import mail_hosts, mx_security
from healthcheck.engine.collect.mail.lookups import LONGEST_RECORD, Unanswered, records, texts
from healthcheck.engine.collect.mail.spf import spf
from healthcheck.engine.collect.mail.sts import StsPolicies
from healthcheck.engine.collect.mail.takeover import mail_takeover
from healthcheck.engine.collect.mail.tlsrpt import tls_rpt
from healthcheck.engine.dns.facts.dnssec.trust import Security
from healthcheck.engine.dns.facts.routes import routes_to
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.wire.records import SPF
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import Caa, Dmarc, MailPolicy, MtaSts, Policy, Spf
from healthcheck.model.result import Result
from healthcheck.names import child_of

P = TypeVar("P", bound=Policy)
T = TypeVar("T")


class MailCollector(Collector):
    findings = "mailcheck"

    def __init__(self, services: SharedServices) -> None:
        super().__init__(services)
        self._sts = services.get(StsPolicies)

    async def collect(self, zone: Zone, result: Result) -> None:
        facts = mail_hosts, _mx_unresolvable, spf, dmarc, tls_rpt, caa, dkim_keys, _adsp, _spf_type
        started: list[asyncio.Future[Any]] = [zone.get(fact) for fact in facts]
        await asyncio.wait([zone.get(self._sts.policy), *started])
        unmeasured: dict[str, str] = {}

        async def field(name: str, finding: Awaitable[T]) -> T | None:
            try:
                return await finding
            except NotMeasured as reason:
                unmeasured[name] = str(reason)
                return None

        mail = MailPolicy(
            spf=await _policy(Spf, zone.get(spf)),
            dmarc=await _policy(Dmarc, zone.get(dmarc)),
            mta_sts=await _policy(MtaSts, zone.get(self._sts.policy)),
            tls_rpt=await _policy(Policy, zone.get(tls_rpt)),
            caa=await _policy(Caa, zone.get(caa)),
            keys=await zone.get(dkim_keys),
            mx=await field("mx", zone.get(mail_hosts)),
            mx_unresolvable=await zone.get(_mx_unresolvable),
            adsp=await field("adsp", zone.get(_adsp)),
            spf_real=await field("spf_real", zone.get(_spf_type)),
            unmeasured=unmeasured,
        )
        mail.takeover = await mail_takeover(zone, mail)
        hosts = mail.mx or []
        gap = unmeasured.get("mx") or next((host.unmeasured for host in hosts if host.unmeasured), None)
        mail.routes = await routes_to(zone, [(host.name, ip) for host in hosts for ip in host.addresses], gap)
        result.dkim = mail


async def _policy(kind: type[P], finding: Awaitable[P]) -> P:
    try:
        policy = await finding
    except NotMeasured as reason:
        return kind("unmeasured", reason=str(reason))
    policy.record = policy.record and policy.record[:LONGEST_RECORD]
    return policy


async def _mx_unresolvable(zone: Zone) -> bool:
    try:
        await zone.get(mail_hosts)
    except NotMeasured as error:
        return isinstance(error, Unanswered) and bool(error.fault)
    return await zone.get(mx_security) is Security.BOGUS


async def _adsp(zone: Zone) -> str | None:
    found = await texts(zone, child_of(zone.name, "_adsp._domainkey"))
    return next((text[:LONGEST_RECORD] for text in found if text.partition("=")[0].strip() == "dkim"), None)


async def _spf_type(zone: Zone) -> str | None:
    return min((one.text[:LONGEST_RECORD] for one in await records(zone, zone.name, SPF)), default=None)
