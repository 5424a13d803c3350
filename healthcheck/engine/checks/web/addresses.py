from healthcheck.engine.checks.causes import web as kinds
from healthcheck.engine.checks.registry import check, collected
from healthcheck.engine.checks.tags import Observations, Tag, Tags, error, info, notice, warning
from healthcheck.engine.checks.web.service import site_of, why_not
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import args_of, code_of
from healthcheck.model.result import Result
from healthcheck.model.web import OtherAddress, WebInfo, host_of
from healthcheck.model.web_reasons import AddressDifference


def _other_addresses(site: WebInfo) -> list[OtherAddress]:
    """The comparisons of addresses. Where only the other has a valid certificate, the usual one fails."""
    return [
        OtherAddress(other.url, args_of(other.reason)["usual"], "fails", AddressDifference.UNSAFE)
        if other.reason and code_of(other.reason) == AddressDifference.SAFE
        else other
        for other in site.other_addresses
    ]


def _faults(others: list[OtherAddress], fails: Tag, differs: Tag) -> Observations:
    """A finding for each address at fault. Raises NotMeasured last, if one was not measured."""
    tags, told = {"fails": fails, "differs": differs}, set()
    for other in others:
        if other.status in tags and other.ip not in told:
            told.add(other.ip)
            yield tags[other.status](host=host_of(other.url), url=other.url, ip=other.ip, reason=other.reason)
    for other in others:
        if other.status == "unmeasured":
            raise NotMeasured(other.reason)


class Ipv6(Tags, prefix="WEB_"):
    IPV6_WORKS = info("{host} answers over IPv6.")
    NO_IPV6 = notice("{host} has no IPv6 address.", cause=kinds.NO_WEB_IPV6)
    IPV6_FAILS = error(
        "{host} answers at another address, but not at {ip}: {reason}.",
        title="The site fails over IPv6",
        cause=kinds.DEAD_WEB_ADDRESS,
    )
    IPV6_DIFFERS = warning(
        "{host} is not the same site over IPv6: at {ip}, {reason}.",
        title="The site is not the same over IPv6",
        cause=kinds.WEB_ADDRESSES_DIFFER,
    )


@check(
    "web07",
    Ipv6,
    area="web",
    needs=[collected],
    version=2,
    cites="RFC 6540",
    reproduce="curl -6 -sS -o /dev/null -D - https://{host}/",
)
def over_ipv6(result: Result) -> Observations:
    """The site is the same over IPv6 as over IPv4."""
    site = site_of(result)
    if site.ipv6 is None:
        raise why_not(site)
    yield from _faults(
        [one for one in _other_addresses(site) if is_ipv6(one.ip)], Ipv6.IPV6_FAILS, Ipv6.IPV6_DIFFERS
    )
    if site.ipv6.status == "unmeasured":
        raise NotMeasured(site.ipv6.reason)
    if site.ipv6.status in ("works", "absent"):
        yield (Ipv6.IPV6_WORKS if site.ipv6.status == "works" else Ipv6.NO_IPV6)(host=site.host)


class Ipv4(Tags, prefix="WEB_"):
    IPV4_FAILS = error(
        "{host} answers at another address, but not at {ip}: {reason}.",
        title="The site fails at one of its IPv4 addresses",
        cause=kinds.DEAD_WEB_ADDRESS,
    )
    IPV4_DIFFERS = warning(
        "{host} is not the same site at each address: at {ip}, {reason}.",
        title="The site differs between its IPv4 addresses",
        cause=kinds.WEB_ADDRESSES_DIFFER,
    )


@check(
    "web08",
    Ipv4,
    area="web",
    needs=[collected],
    version=2,
    cites="RFC 9110 §4.3",
    reproduce="curl -sS -o /dev/null -D - --resolve {host}:443:{address} https://{host}/",
)
def over_ipv4(result: Result) -> Observations:
    """The site is the same at each of its IPv4 addresses."""
    others = [one for one in _other_addresses(site_of(result)) if not is_ipv6(one.ip)]
    return _faults(others, Ipv4.IPV4_FAILS, Ipv4.IPV4_DIFFERS)
