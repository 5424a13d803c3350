"""Whether each address of a host serves the same site."""

from healthcheck.engine.collect.http import Response
from healthcheck.engine.collect.http.response import resolve, storable
from healthcheck.engine.collect.web.survey import Comparison, Survey
from healthcheck.engine.collect.web.whatweb import identify
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.model.web import Ipv6, OtherAddress
from healthcheck.model.web_reasons import AddressDifference, HttpFailure, HttpReason

WORST_FIRST = ("fails", "differs", "unmeasured", "works")


def compare(survey: Survey, comparison: Comparison) -> OtherAddress:
    """How a host's other address compares with its usual one. A fault of both is judged as the site's."""
    address, hops, usual = comparison
    url, end, usual_end = str(hops[0].url), hops[-1], usual[-1]
    accepted, usually_accepted = survey.accepted(hops[0]), survey.accepted(usual[0])
    if end.failure and not usual_end.failure:
        return OtherAddress(url, address, "fails", end.failure, end.failure_kind)
    if accepted is False and usually_accepted is not False:
        return OtherAddress(url, address, "fails", AddressDifference.UNSAFE)
    if accepted and usually_accepted is False and hops[0].handshake:
        return OtherAddress(url, address, "differs", AddressDifference.SAFE(usual=usual[0].ip))
    if end.turned_away and usual_end.turned_away:
        return OtherAddress(url, address, "works")
    for one in end, usual_end:
        if one.unmeasured or one.turned_away:
            return OtherAddress(
                url, address, "unmeasured", one.unmeasured or HttpReason.TURNED_AWAY, one.failure_kind
            )
    if _is_error(end) and not _is_error(usual_end):
        return OtherAddress(url, address, "fails", HttpFailure.STATUS(status=end.status))
    if difference := _difference(end, usual_end, usual[0].ip):
        return OtherAddress(url, address, "differs", difference)
    return OtherAddress(url, address, "works")


def over_ipv6(survey: Survey, others: list[OtherAddress]) -> Ipv6:
    found = [Ipv6(other.status, other.ip, other.reason) for other in others if is_ipv6(other.ip)]
    for site in survey.sites:
        if site.addresses.ipv6 is None:
            found.append(Ipv6("unmeasured", reason=site.addresses.failure))
        for first in site.https[0], site.http[0]:
            if first.status and first.ip and is_ipv6(first.ip):
                found.append(Ipv6("works", first.ip))
    worst = min(found, key=lambda one: WORST_FIRST.index(one.status), default=Ipv6("absent"))
    return Ipv6("absent") if worst.status == "works" and not survey.sites[0].addresses.ipv6 else worst


def _is_error(end: Response) -> bool:
    return end.status is None or end.status >= 400


def _difference(end: Response, usual: Response, usual_ip: str | None) -> str | None:
    """How two answers differ in the origin redirected to, or the title. All else varies by visitor."""
    if _is_error(usual):
        return None if _is_error(end) else AddressDifference.NO_ERROR(usual=usual_ip)
    target, usual_target = _target(end), _target(usual)
    if target:
        return None if target == usual_target else AddressDifference.REDIRECT(target=target, usual=usual_ip)
    if usual_target:
        return AddressDifference.NO_REDIRECT(usual=usual_ip)
    title, usual_title = identify("", end).title, identify("", usual).title
    if title == usual_title or not (title or end.complete) or not (usual_title or usual.complete):
        return None
    if title:
        return AddressDifference.TITLE(title=title, usual=usual_ip)
    return AddressDifference.NO_TITLE(usual=usual_ip)


def _target(response: Response) -> str | None:
    url = resolve(response.url, response.headers["Location"]) if response.is_redirect else None
    return storable(str(url.origin())) if url else None
