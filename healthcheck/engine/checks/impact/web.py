"""What a browser meets at `www.` and the apex. A site is down only if no way in leads to a page."""

from typing import Literal

from healthcheck.model.dns import Topic
from healthcheck.model.impact import State
from healthcheck.model.result import Result
from healthcheck.model.web import Visit, host_of

# "closed" is a port that serves nothing, which is no fault beside one that works.
Outcome = Literal["page", "flawed", "fails", "closed", "unknown"]


def web_impact(result: Result) -> State | None:
    site, unresolvable = result.webinfo, _unresolvable(result)
    if site is None or not site.pairs():
        if {result.domain, f"www.{result.domain}"} <= unresolvable or (site and unresolvable):
            return "down"
        return "none" if site else None
    outcomes: set[Outcome] = set()
    for http, https in site.pairs():
        pair = {_outcome(visit, unresolvable) for visit in (http, https)}
        outcomes |= pair - {"closed"} or {"fails"}
    for other in site.other_addresses:
        if other.status == "fails":
            outcomes.add("fails")
        elif other.status == "differs" and _host(other.url) not in unresolvable:
            outcomes.add("flawed")
        elif other.status == "unmeasured" and other.failure_kind:
            outcomes.add("unknown")
    if "flawed" in outcomes or {"page", "fails"} <= outcomes:
        return "degraded"
    if "unknown" in outcomes:
        return None
    return "working" if "page" in outcomes else "down"


def _unresolvable(result: Result) -> set[str]:
    """The hosts that a browser's resolver cannot resolve. We may reach them, as we do not validate."""
    hosts: dict[Topic, str] = {"A": result.domain, "www": f"www.{result.domain}"}
    return {host for topic, host in hosts.items() if result.dns and result.dns.fails(topic)}


def _outcome(visit: Visit, unresolvable: set[str]) -> Outcome:
    if visit.unsafe_url or not unresolvable.isdisjoint(map(_host, [visit.url, *visit.redirect_urls])):
        return "fails"
    if visit.failure:
        return "fails" if visit.response_code else "closed"
    if visit.unmeasured or visit.turned_away or not visit.response_code:
        return "unknown"
    if visit.response_code >= 400:
        return "fails" if visit.response_code >= 500 else "flawed"
    return "page"


def _host(url: str) -> str:
    return host_of(url).partition(":")[0]
