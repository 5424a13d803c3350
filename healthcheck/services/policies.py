"""Policies: whether a result has a cause that rejects the domain, and whether we can be sure it has none."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from msgspec import Struct

from healthcheck.config import Settings
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.errors import BadInput
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.cause import Cause
from healthcheck.model.finding import Finding
from healthcheck.model.reason import HostReason
from healthcheck.model.result import Result
from healthcheck.report.coverage import collector_of

# Resolvers meet these faults only if a DS leads them to the zone's signatures.
NEED_A_DS = frozenset(
    "bogus unsigned-server broken-denial "
    "no-signatures false-signatures expired-signatures early-signatures".split()
)


class Objection(Struct):
    """Why a domain is not accepted. `cause` is null if the reason is that something was not measured."""

    cause: str | None
    message: str


class Decision(Struct):
    """`accepted` is null if no cause rejects the domain, but not all that could was measured."""

    policy: str
    accepted: bool | None
    reasons: list[Objection]


def policy_names(settings: Settings) -> list[str]:
    return list(_causes_by_policy(settings))


def _causes_by_policy(settings: Settings) -> dict[str, tuple[str, ...]]:
    return {"predelegation": settings.policies.predelegation, **settings.policies.custom}


@dataclass(frozen=True)
class Policy:
    name: str
    causes: frozenset[str]
    catalogue: Catalogue

    @classmethod
    def named(cls, name: str, settings: Settings, catalogue: Catalogue) -> "Policy":
        policies = _causes_by_policy(settings)
        if name not in policies:
            raise BadInput(f"there is no policy {name!r}; the settings have {', '.join(policies)}")
        if not policies[name]:
            raise BadInput(f"the policy {name} lists no cause, so it would accept anything")
        for cause in set(policies[name]) - catalogue.kinds.keys():
            close = "".join(f"; did you mean {id}?" for id in get_close_matches(cause, catalogue.kinds, n=1))
            raise BadInput(f"the policy {name} lists the unknown cause {cause!r}{close}")
        return cls(name, frozenset(policies[name]), catalogue)

    def cases_for(self, cause: str) -> set[str]:
        """The test cases that can find the cause."""
        return {
            id
            for id, case in self.catalogue.cases.items()
            if any(tag.cause and tag.cause.id == cause for tag in case.tags.values())
        }

    @property
    def cases(self) -> set[str]:
        return {case for cause in self.causes for case in self.cases_for(cause)}

    def decide(self, result: Result, ran: Collection[str]) -> Decision:
        """`ran` are the test cases that the check set out to run."""
        findings = list(result.findings())
        rejecting = [
            Objection(cause.id, f"{self.catalogue.kind(cause.id).title}. {self.catalogue.sentence(own[0])}")
            for cause in result.causes or ()
            if self._rejects(cause, own := cause.among(findings), result)
        ]
        if rejecting:
            return Decision(self.name, False, rejecting)
        gaps = [Objection(None, f"Not measured: {why}") for why in dict.fromkeys(self._gaps(result, ran))]
        return Decision(self.name, None if gaps else True, gaps)

    def _rejects(self, cause: Cause, findings: list[Finding], result: Result) -> bool:
        """A fault also rejects if it has taken over the findings of a cause that is listed."""
        kinds = {cause.id}
        if not self.catalogue.kind(cause.id).advice:
            tags = (self.catalogue.tag(finding.testcase, finding.tag) for finding in findings)
            kinds |= {tag.cause.id for tag in tags if tag and tag.cause}
        if result.dns and result.dns.dnssec and result.dns.dnssec.status in ("island", "unsigned"):
            kinds -= NEED_A_DS
        return not kinds.isdisjoint(self.causes)

    def _gaps(self, result: Result, ran: Collection[str]) -> Iterator[str]:
        if result.dns and result.dns.status == "not-a-zone":
            yield f"this is not a zone, but a name in the zone {result.dns.parent}"
        needed = self.cases
        needed |= {collector_of(self.catalogue.cases[case].area) for case in needed}
        for code, affected in result.unmeasured.items():
            if not needed.isdisjoint(affected):
                yield result.in_words(code)
        if result.partial:
            yield result.in_words(result.partial)
        for code in result.skipped:
            if code != HostReason.NO_IPV6 or not _all_have_ipv4(result):
                yield result.in_words(code)
        if unsought := [cause for cause in sorted(self.causes) if self.cases_for(cause).isdisjoint(ran)]:
            yield f"no test case that ran can find {', '.join(unsought)}"


def _all_have_ipv4(result: Result) -> bool:
    """If so, a host without IPv6 has still asked every name server."""
    servers = result.dns.nameservers if result.dns else []
    reached = {server.name for server in servers if server.address and not is_ipv6(server.address)}
    return all(server.name in reached for server in servers)
