"""Follows an SPF policy as a receiver would for a sender that nothing in it lists (RFC 7208 §4)."""

from typing import Literal

from healthcheck.engine.checks.spf import Mechanism, is_spf, parse_spf
from healthcheck.engine.collect.mail.lookups import Unanswered, records, security, texts
from healthcheck.engine.dns.facts.dnssec.trust import Security
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.wire.records import AAAA, MX, TXT, A
from healthcheck.errors import NotMeasured
from healthcheck.model.mail import Spf
from healthcheck.model.mail_reasons import LookupReason, SpfReason
from healthcheck.names import is_within

MOST_LOOKUPS, MOST_VOID_LOOKUPS, MOST_MX_RECORDS = 10, 2, 10
LONGEST_ARGUMENT = 600

Outcome = Literal["pass", "neutral", "softfail", "fail"]
OUTCOMES: dict[str, Outcome] = {"+": "pass", "?": "neutral", "~": "softfail", "-": "fail"}


class PermanentError(Exception):
    """Receivers give up on the policy. The message is the reason."""

    def __init__(self, why: SpfReason, **args: object) -> None:
        super().__init__(why(**{name: str(value)[:LONGEST_ARGUMENT] for name, value in args.items()}))


async def spf(zone: Zone) -> Spf:
    found = await _published(zone, zone.name)
    if not found:
        return Spf("absent")
    evaluation = _Evaluation(zone)
    try:
        others = await evaluation.evaluate(found, (zone.name,))
    except PermanentError as error:
        return Spf("invalid", found[0], str(error))
    if evaluation.unmeasured:
        return Spf("unmeasured", found[0], evaluation.unmeasured)
    return Spf("valid", found[0], lookups=evaluation.lookups, others=others)


async def _published(zone: Zone, name: str) -> list[str]:
    return list(filter(is_spf, await texts(zone, name)))


class _Evaluation:
    """The evaluation of one SPF policy. It goes on past a failed lookup, as a later fault is still one."""

    def __init__(self, zone: Zone) -> None:
        self.lookups = 0
        self.unmeasured: str | None = None
        self._voids = 0
        self._zone = zone

    async def evaluate(self, found: list[str], includes: tuple[str, ...]) -> Outcome | None:
        """The outcome of the records of the last name in `includes`, or None if it varies by sender."""
        name = includes[-1]
        if not found:
            raise PermanentError(SpfReason.NO_RECORD, name=name)
        if len(found) > 1:
            raise PermanentError(SpfReason.SEVERAL, name=name, count=len(found))
        policy = parse_spf(found[0])
        if policy.error:
            raise PermanentError(SpfReason.SYNTAX, name=name, reason=policy.error)
        for mechanism in policy.mechanisms:
            if mechanism.name == "all" or (mechanism.everyone and mechanism.qualifier == "+"):
                return OUTCOMES[mechanism.qualifier]
            if mechanism.name not in ("ip4", "ip6") and await self._look_up(mechanism, includes) == "pass":
                return OUTCOMES[mechanism.qualifier]
        if policy.redirect:
            return await self._look_up(Mechanism("+", "redirect", policy.redirect), includes)
        return "neutral"

    async def _look_up(self, term: Mechanism, includes: tuple[str, ...]) -> Outcome | None:
        """The outcome of the policy that the term refers to, if it refers to one."""
        self.lookups += 1
        if self.lookups > MOST_LOOKUPS:
            raise PermanentError(SpfReason.TOO_MANY_LOOKUPS, limit=MOST_LOOKUPS)
        target = term.target.replace("\\", "\\092") if term.target else includes[-1]
        target = target.replace("%{d}", includes[-1]).removesuffix(".")
        if "%" in target or term.name == "ptr":
            return None
        try:
            if term.name in ("include", "redirect"):
                if target in includes:
                    raise PermanentError(SpfReason.LOOP, names=" > ".join([*includes, target]))
                return await self.evaluate(await self._included(target), (*includes, target))
            self._voids += not await self._exists(term.name, target)
        except NotMeasured as error:
            if isinstance(error, Unanswered) and error.fault:
                raise PermanentError(SpfReason.UNRESOLVABLE, name=target, reason=error.fault) from None
            self.unmeasured = str(error)
        if self._voids > MOST_VOID_LOOKUPS:
            raise PermanentError(SpfReason.VOID_LOOKUPS, limit=MOST_VOID_LOOKUPS, name=target)
        return None

    async def _included(self, name: str) -> list[str]:
        """The SPF records of an included name. The DNS test cases judge the domain's own signatures."""
        found = await _published(self._zone, name)
        is_foreign = not is_within(name, self._zone.name)
        if found and is_foreign and await security(self._zone, name, TXT) is Security.BOGUS:
            raise PermanentError(SpfReason.UNRESOLVABLE, name=name, reason=LookupReason.BOGUS)
        return found

    async def _exists(self, mechanism: str, name: str) -> bool:
        if mechanism == "mx":
            listed = {(mx.preference, mx.exchange) for mx in await records(self._zone, name, MX)}
            if len(listed) > MOST_MX_RECORDS:
                raise PermanentError(SpfReason.TOO_MANY_MX, name=name, limit=MOST_MX_RECORDS)
            return bool(listed)
        if await records(self._zone, name, A):
            return True
        return mechanism == "a" and bool(await records(self._zone, name, AAAA))
