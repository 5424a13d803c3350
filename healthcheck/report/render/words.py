"""Wording that every format shares."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.cause import TAKEOVER_RISK, Party
from healthcheck.model.finding import Level
from healthcheck.model.impact import Impact
from healthcheck.model.reason import in_words
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.report.coverage import Gap, collector_of
from healthcheck.report.private import public_code

if TYPE_CHECKING:  # `check` needs these words, and none of the figures
    from healthcheck.report.summary import Figure, Row, Summary

ROLES = {
    Party.SERVER: "runs the name servers",
    Party.ZONE: "hosts the zone",
    Party.PARENT: "is the parent zone: ask the registrar",
    Party.MAIL: "runs the mail servers",
    Party.WEB: "hosts the web site",
}
# The areas of test cases, and the collectors.
AREAS = {
    "basic": "basics",
    "address": "addresses",
    "dnssec": "DNSSEC",
    "nameserver": "server software",
    "syntax": "name syntax",
    "zone": "zone data",
    "dnscheck": "DNS",
    "mail": "mail policies",
    "smtp": "mail servers",
    "web": "web site",
    "tls": "HTTPS",
    "page": "front page",
    "geoip": "locations",
}
IMPACT = {
    ("dns", "working"): "DNS works.",
    ("dns", "degraded"): "DNS is degraded: some lookups fail or are slow.",
    ("dns", "down"): "DNS is down: lookups fail, so the domain is unreachable.",
    ("mail", "working"): "Mail works.",
    ("mail", "degraded"): "Mail is degraded: some may be late or lost.",
    ("mail", "down"): "Mail is down.",
    ("mail", "none"): "It takes no mail.",
    ("web", "working"): "The web site works.",
    ("web", "degraded"): "The web site fails for some visitors.",
    ("web", "down"): "The web site is down.",
    ("web", "none"): "It has no web site.",
}
# The collectors of each service, without which a verdict on it is incomplete.
COLLECTORS = {"DNS": ("dnscheck",), "mail": ("mail", "smtp"), "web": ("web", "tls")}
EVENTS = {
    "new": "New",
    "fixed": "Fixed",
    "persisting": "Still there",
    "unmeasured": "Could not be checked",
    "first-measured": "Found at its first check",
    "rules": "Judged by changed rules",
}
SCORE_NAMES = {"overall": "Overall", "dns": "DNS", "mail": "Mail", "web": "Web"}
MOST_NAMED = 3


def plural(count: int, noun: str = "domain") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def percent(row: "Row") -> str:
    """Never 0% or 100% by rounding alone."""
    if not row.base:
        return "-"
    if 0 < row.percent < 0.1:
        return "<0.1%"
    return ">99.9%" if 99.9 < row.percent < 100 else f"{row.percent:.1f}%"


def score(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"


def basis(figure: "Figure") -> str:
    return "; ".join(text for _, text in basis_parts(figure))


def basis_parts(figure: "Figure") -> list[tuple[str, str]]:
    """Each with the key that leads to its domains, if any does."""
    unit = "" if figure.unit == "domains" else " domains"
    unmeasured = f"{figure.id}:{Gap.UNMEASURED}" if figure.unmeasured and not unit else ""
    parts = [
        ("", f"of {figure.base:,} {figure.unit}"),
        (unmeasured, f"{figure.unmeasured:,}{unit} not measured"),
    ]
    if figure.inapplicable:
        parts.append((f"{figure.id}:{Gap.INAPPLICABLE}", f"{figure.inapplicable:,} not applicable"))
    return parts


def own_basis(figure: "Figure", row: "Row") -> str:
    """Empty unless the row's base differs from its figure's."""
    if (row.base, row.unmeasured) == (figure.base, figure.unmeasured):
        return ""
    return f"of {row.base:,}; {row.unmeasured:,} not measured"


def by_level(counts: Mapping[Level, int]) -> str:
    """Such as "5 domains, ERROR for 2 and WARNING for 3"."""
    parts = [f"{level} for {count:,}" if len(counts) > 1 else level for level, count in counts.items()]
    return f"{plural(sum(counts.values()))}, {' and '.join(parts)}"


def some_of(names: Sequence[str]) -> str:
    rest = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def impact(states: Impact | None) -> str:
    """A sentence for each service that was measured."""
    return " ".join(
        text for (service, state), text in IMPACT.items() if getattr(states, service, "") == state
    )


def who(party: Party, operator: str, hosts: Sequence[str] = (), cause_id: str = "") -> str:
    """Who must fix a cause, and at which of their servers."""
    if cause_id == TAKEOVER_RISK:
        return "the domain's holder, through the registrar"
    if hosts and party in (Party.SERVER, Party.MAIL):
        return f"{operator}, which runs {some_of(hosts)}"
    return f"{operator}, which {ROLES[party]}"


def gaps(result: Result, catalogue: Catalogue, by_case: bool = False) -> list[tuple[str, str]]:
    """What was not measured, by area or by test case, each with the reason."""
    found = [
        (", ".join(names) if by_case else _areas_of(names, result, catalogue), reason)
        for reason, names in result.unmeasured.items()
    ]
    found += [("some servers", reason) for reason in result.skipped if reason not in result.unmeasured]
    if result.partial and result.partial not in result.unmeasured:
        found.append(("the rest", result.partial))
    return [(what, result.in_words(reason)) for what, reason in found]


def _areas_of(names: list[str], result: Result, catalogue: Catalogue) -> str:
    """The areas of the test cases and collectors. Many areas of DNS are named as one."""
    cases, left = catalogue.cases, {*names, *result.inapplicable}
    areas = list(dict.fromkeys(cases[name].area if name in cases else name for name in names))
    of_dns = [area for area in areas if area != "geoip" and collector_of(area) == "dnscheck"]
    partly = {case.area for name, case in cases.items() if name not in left and case.area not in left}
    if len(of_dns) > MOST_NAMED:
        areas = ["dnscheck", *(area for area in areas if area not in of_dns)]
        partly.add("dnscheck")
    areas.sort(key=lambda area: area in partly)
    return ", ".join(f"{'part of ' * (area in partly)}{AREAS.get(area, area)}" for area in areas)


def not_examined(collectors: Collection[str]) -> list[str]:
    """The services, or parts of them, that these collectors leave out. An old run may name none."""
    found = []
    for service, own in COLLECTORS.items() if collectors else ():
        left = [AREAS[name] for name in own if name not in collectors]
        found += [service] if len(left) == len(own) else left
    return found


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def omissions(collectors: Collection[str]) -> str:
    left = not_examined(collectors)
    return f"This run did not examine {listed(left)}." if left else ""


def run_title(run: Run) -> str:
    return f"Run {run.testrun} of set {run.domainset}"


def warnings(run: Run, summary: "Summary") -> list[str]:
    """The caveat, and what kept the run from measuring all that it set out to."""
    found = [caveat(run, summary), omissions(run.collect)]
    found += [f"Not measured: {in_words(public_code(gap))}." for gap in run.gaps]
    if failed := summary.figures["outcome"].count("failed", "partial"):
        found.append(f"{plural(failed)} could not be examined, or only in part.")
    return list(dict.fromkeys(filter(None, found)))


def caveat(run: Run, summary: "Summary | None" = None) -> str:
    """What a reader must know before trusting anything of the run. Empty if it is whole."""
    if not run.in_progress and run.state != "cancelled":
        if summary and run.total and run.total > summary.domains:
            return f"Only {summary.domains:,} of this run's {plural(run.total)} have a result."
        return ""
    state = "was cancelled" if run.state == "cancelled" else "is unfinished"
    extent = f": {summary.domains:,} of {plural(run.total)} have a result" if summary and run.total else ""
    return f"Run {run.testrun} {state}{extent}."
