"""The `webinfo` and `whatweb` sections."""

from time import time

from healthcheck.collect.hosts import Addresses
from healthcheck.collect.http import Browser, Response
from healthcheck.collect.http.response import storable
from healthcheck.collect.web import policies
from healthcheck.collect.web.markup import charset_of, is_html
from healthcheck.collect.web.visitor import Site, Trail, VisitingCollector, is_own, root_of
from healthcheck.collect.web.whatweb import identify, product
from healthcheck.model.result import Result
from healthcheck.model.web import OBSOLETE_VERSIONS, TURNED_AWAY, Ipv6, Visit, WebInfo
from healthcheck.net.addresses import is_ipv6, is_mapped
from healthcheck.zone.zone import Zone


class WebCollector(VisitingCollector):
    async def collect(self, zone: Zone, result: Result) -> None:
        sites, browser = await zone.get_in_task(self.visitor.survey)
        info = _info_of(sites) if sites else WebInfo()
        page = sites[0].front_page if sites else None
        if page:
            if page.status == 200 and is_html(page) and is_own(page.url, zone):
                info.security_headers = policies.security_headers_of(page)
            home = page.url if is_own(page.url, zone) else _first_answer(sites[0]).url
            with browser.tab() as tab:
                robots, security = await self.visitor.files(tab, home)
            info.robots_txt, info.security_txt = (
                policies.is_served(robots),
                policies.security_txt_of(security),
            )
            info.ipv6 = await self._over_ipv6(zone, sites[0])
        result.webinfo, result.whatweb = info, [identify(storable(str(page.url)), page)] if page else []

    async def _over_ipv6(self, zone: Zone, site: Site) -> Ipv6:
        first = _first_answer(site)
        if first.ip and is_ipv6(first.ip):
            return Ipv6("works", first.ip)
        if site.addresses.ipv6 is None:
            return Ipv6("unmeasured", reason=site.addresses.failure)
        addresses = tuple(address for address in site.addresses.ipv6 if not is_mapped(address))
        if not addresses:
            return Ipv6("absent")
        hosts = {site.name: Addresses((), addresses)}
        with Browser(self.visitor.client, zone, hosts) as browser:
            answer = await browser.get(root_of(first.url.scheme, site.name), 0)
        if answer.unmeasured:
            return Ipv6("unmeasured", answer.ip, answer.unmeasured)
        return Ipv6("fails" if answer.failure else "works", answer.ip, answer.failure)


def _first_answer(site: Site) -> Response:
    return site.https[0] if site.https[0].status else site.http[0]


def _info_of(sites: list[Site]) -> WebInfo:
    main, *others = sites
    info = WebInfo(*_visits(main), _https_works(main), _redirects_to_https(main.http), host=main.name)
    for apex in others:
        info.apex_http, info.apex_https = _visits(apex)
    first = main.https[0]
    info.hsts_policy = policies.hsts_of(first)
    if info.hsts_policy:
        info.hsts = bool(info.hsts_policy.max_age) and info.https_works
    elif first.status and first.status not in TURNED_AWAY:
        info.hsts = False
    return info


def _https_works(site: Site) -> bool | None:
    first = site.https[0]
    if first.failure or (first.handshake and first.handshake.version in OBSOLETE_VERSIONS):
        return False
    valid = site.trust.certificate.valid_at(time()) if site.trust and site.trust.certificate else None
    return valid if first.status or not valid else None


def _redirects_to_https(trail: Trail) -> bool | None:
    end = trail[-1]
    if end.url.scheme == "https":
        return True
    return False if end.status and end.status not in TURNED_AWAY else None


def _visits(site: Site) -> tuple[Visit, Visit]:
    https = _visit(site.https)
    if site.trust and site.trust.certificate:
        https.issuer = site.trust.certificate.issuer
    return _visit(site.http), https


def _visit(trail: Trail) -> Visit:
    first, end = trail[0], trail[-1]
    visit = Visit(str(first.url), first.ip, failure=end.failure, unmeasured=end.unmeasured)
    if first.status:
        answer = end if end.status else trail[-2]
        visit.response_code, visit.raw_type = answer.status, answer.header("Server")
        visit.type, visit.version = product(visit.raw_type)
        visit.content_type, visit.charset = answer.content_type, charset_of(answer)
        visit.content_length, visit.truncated = len(answer.body), not answer.complete
        visit.redirect_count, visit.redirect_urls = (
            len(trail) - 1,
            [storable(str(hop.url)) for hop in trail[1:]],
        )
        ending = (end.url.raw_host or "").rstrip(".").rpartition(".")[2]
        visit.ending_tld = storable(ending) if ending[:1].isalpha() and not is_ipv6(ending) else None
    return visit


COLLECTOR = WebCollector
