"""Fills in the `webinfo` and `whatweb` sections from the survey of the site."""

from contextlib import suppress

from yarl import URL

from healthcheck import doubt
from healthcheck.engine.collect.hosts import web_names
from healthcheck.engine.collect.http import Response
from healthcheck.engine.collect.http.response import storable
from healthcheck.engine.collect.web import addresses, policies
from healthcheck.engine.collect.web.markup import charset_of, is_html
from healthcheck.engine.collect.web.survey import (
    FILE_BYTES,
    ROBOTS_TXT,
    SECURITY_TXT,
    Hops,
    Site,
    Survey,
    SurveyCollector,
    is_own,
    root_of,
)
from healthcheck.engine.collect.web.whatweb import identify, product
from healthcheck.engine.dns.facts.origins import origins_of
from healthcheck.engine.dns.facts.registration import takeover_of
from healthcheck.engine.dns.facts.routes import routes_to
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.dns.wire.records import A
from healthcheck.engine.net.addresses import is_ipv6
from healthcheck.errors import NotMeasured
from healthcheck.model.result import Result
from healthcheck.model.routes import Routes
from healthcheck.model.web import SecurityTxt, Visit, WebInfo


class WebCollector(SurveyCollector):
    async def collect(self, zone: Zone, result: Result) -> None:
        survey = await zone.get(self.surveyor.survey)
        info = _info_of(survey) if survey.sites else WebInfo()
        page = survey.sites[0].front_page if survey.sites else None
        if page:
            if page.status == 200 and not page.turned_away and is_html(page) and is_own(page.url, zone):
                info.security_headers = policies.security_headers_of(page)
            home = page.url if is_own(page.url, zone) else _first_answer(survey.sites[0]).url
            await _read_files(survey, home, info)
        info.takeover = await takeover_of(zone, [("www", name, name, A) for name in web_names(zone.name)])
        info.routes = await _routes(zone, survey.sites)
        info.asn = await _networks(zone, info)
        result.webinfo, result.whatweb = info, [identify(storable(str(page.url)), page)] if page else []


async def _routes(zone: Zone, sites: list[Site]) -> Routes | None:
    hosts = {address: site.name for site in reversed(sites) for address in site.addresses.known}
    failed = [site.addresses for site in sites if None in (site.addresses.ipv4, site.addresses.ipv6)]
    servers = [(name, address) for address, name in hosts.items()]
    return await routes_to(zone, servers, failed[0].failure if failed else None)


async def _networks(zone: Zone, info: WebInfo) -> dict[str, int]:
    """The AS of each address that was visited. It names the operator, and no verdict rests on it."""
    addresses = {visit.ip for visit in info.visits() if visit.ip} | {one.ip for one in info.other_addresses}
    with doubt.within(None), suppress(NotMeasured):
        origins = await origins_of(zone, sorted(addresses))
        return {address: origin.asns[0] for address, origin in origins.items() if origin and origin.asns}
    return {}


async def _read_files(survey: Survey, home: URL, info: WebInfo) -> None:
    """Read robots.txt and security.txt, the latter by HTTPS wherever that answers."""
    with survey.browser.tab() as tab:
        robots = await tab.follow(home.with_path(ROBOTS_TXT), FILE_BYTES)
        info.robots_txt = policies.is_served(robots[-1])
        if home.scheme == "http":
            secure = (await tab.follow(root_of("https", home.raw_host or ""), FILE_BYTES, leave=False))[0]
            if secure.unmeasured:
                info.security_txt = SecurityTxt("unmeasured", secure.unmeasured)
                return
            home = secure.url if secure.status else home
        info.security_txt = policies.security_txt_of(
            await tab.follow(home.with_path(SECURITY_TXT), FILE_BYTES)
        )


def _first_answer(site: Site) -> Response:
    return site.https[0] if site.https[0].status else site.http[0]


def _info_of(survey: Survey) -> WebInfo:
    main, *others = survey.sites
    first = main.https[0]
    info = WebInfo(_visit(survey, main.http), _visit(survey, main.https), host=main.name)
    info.https_works, info.redirects_to_https = _https_works(survey, first), _redirects_to_https(main.http)
    for apex in others:
        info.apex_http, info.apex_https = _visit(survey, apex.http), _visit(survey, apex.https)
        info.apex_hsts_policy = policies.hsts_of(apex.https[0])
    info.hsts_policy = policies.hsts_of(first)
    if info.hsts_policy:
        info.hsts = bool(info.hsts_policy.max_age) and info.https_works
    elif first.status and not first.turned_away:
        info.hsts = False
    info.other_addresses = [
        addresses.compare(survey, one) for site in survey.sites for one in site.comparisons
    ]
    if any(visit.response_code for visit in info.visits()):
        info.ipv6 = addresses.over_ipv6(survey, info.other_addresses)
    return info


def _https_works(survey: Survey, first: Response) -> bool | None:
    accepted = survey.accepted(first)
    if first.failure or accepted is False:
        return False
    return accepted if first.status or first.turned_away else None


def _redirects_to_https(hops: Hops) -> bool | None:
    end = hops[-1]
    if end.url.scheme == "https":
        return True
    return False if end.status and not end.turned_away else None


def _visit(survey: Survey, hops: Hops) -> Visit:
    first, end = hops[0], hops[-1]
    visit = Visit(str(first.url), first.ip, failure=end.failure, unmeasured=end.unmeasured)
    visit.failure_kind, visit.turned_away = end.failure_kind, end.turned_away
    if (trust := survey.trust(first)) and trust.certificate:
        visit.issuer = trust.certificate.issuer
    for hop in hops:
        if survey.accepted(hop) is False:
            visit.unsafe_url = visit.unsafe_url or storable(str(hop.url))
        elif (trust := survey.trust(hop)) and not visit.failure:
            visit.unmeasured = visit.unmeasured or trust.unmeasured
    if first.status:
        answer = end if end.status else hops[-2]
        visit.response_code, visit.raw_type = answer.status, answer.header("Server")
        visit.type, visit.version = product(visit.raw_type)
        visit.content_type, visit.charset = answer.content_type, charset_of(answer)
        visit.content_length, visit.truncated = len(answer.body), not answer.complete
        visit.redirect_count, visit.redirect_urls = (
            len(hops) - 1,
            [storable(str(hop.url)) for hop in hops[1:]],
        )
        ending = end.host.rpartition(".")[2]
        visit.ending_tld = storable(ending) if ending[:1].isalpha() and not is_ipv6(ending) else None
    return visit
