"""The visit to a domain's web servers, which the web, tls and page collectors share."""

import asyncio
from time import time
from typing import NamedTuple

from yarl import URL

from healthcheck.engine.collect.collector import Collector, Service, SharedServices
from healthcheck.engine.collect.handshake import Chain
from healthcheck.engine.collect.hosts import Addresses, web_hosts
from healthcheck.engine.collect.http import Browser, Client, Response
from healthcheck.engine.collect.http.browser import ADDRESSES_TRIED
from healthcheck.engine.collect.web.trust import ChainVerifier, Trust
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.engine.net.addresses import is_mapped
from healthcheck.model.web import OBSOLETE_VERSIONS
from healthcheck.names import is_within

ROBOTS_TXT, SECURITY_TXT = "/robots.txt", "/.well-known/security.txt"
FILE_BYTES = 32_768
STEPS_OF_A_REQUEST = 10  # a connection and a handshake at each of four addresses, the headers and the body

Hops = list[Response]  # the responses along a URL's redirects


class Comparison(NamedTuple):
    """A front page at another address, and at the usual one, as far as its redirects keep to its origin."""

    address: str
    hops: Hops
    usual: Hops


class Site(NamedTuple):
    """One host's front pages."""

    name: str
    addresses: Addresses
    http: Hops
    https: Hops
    comparisons: list[Comparison]

    @property
    def front_page(self) -> Response | None:
        """The page where a visitor ends up, by HTTPS if that works."""
        answers = [hops[-1] for hops in (self.https, self.http) if hops[-1].status]
        return min(answers, key=lambda page: page.status != 200 or page.turned_away, default=None)


class Survey(NamedTuple):
    """All that was fetched of `www.` and the apex."""

    sites: list[Site]  # the main host's first
    browser: Browser  # it remembers all that was fetched
    trusts: dict[tuple[str, Chain], Trust]  # by host

    def secured(self) -> list[Response]:
        """The responses that have a handshake: the hosts' own, along redirects, and at other addresses."""
        responses = [site.https[0] for site in self.sites]
        responses += [hop for site in self.sites for hop in (*site.https, *site.http)]
        responses += [hop for site in self.sites for other in site.comparisons for hop in other.hops]
        return [response for response in responses if response.handshake]

    def trust(self, response: Response) -> Trust | None:
        return self.trusts[response.host, response.handshake.chain] if response.handshake else None

    def accepted(self, response: Response) -> bool | None:
        """Whether browsers accept the response's certificate and version of TLS, if it came by TLS."""
        if response.handshake and response.handshake.version in OBSOLETE_VERSIONS:
            return False
        if trust := self.trust(response):
            return trust.certificate.valid_at(time()) if trust.certificate else None
        return True


def root_of(scheme: str, host: str) -> URL:
    return URL.build(scheme=scheme, host=host, path="/", encoded=True)


def is_own(url: URL, zone: Zone) -> bool:
    return is_within(url.raw_host or "", zone.name)


class WebSurveyor(Service):
    def __init__(self, services: SharedServices) -> None:
        super().__init__(services)
        self.client = services.get(Client)
        self.verifier = services.get(ChainVerifier)

    async def survey(self, zone: Zone) -> Survey:
        """The site's survey (a fact). Each origin is visited once, so redirects among them cost nothing."""
        hosts, limit = await zone.get(web_hosts), self.settings.web.body_bytes
        roots = [root_of(scheme, host) for host in hosts for scheme in ("https", "http")]
        browser = Browser(self.client, zone, hosts)
        openings = await asyncio.gather(
            *(self._open(browser.tab(), root, root is roots[0]) for root in roots)
        )
        comparisons = await asyncio.gather(
            *(
                self._compare(zone, usual, address)
                for usual in openings
                for address in _other_addresses(usual[0], hosts[usual[0].host])
            )
        )
        survey = Survey([], browser, {})
        with browser:
            for host, addresses in hosts.items():
                https = await browser.follow(root_of("https", host), limit)
                http = await browser.follow(root_of("http", host), limit)
                own = [other for other in comparisons if other.usual[0].host == host]
                survey.sites.append(Site(host, addresses, http, https, own))
            for response in survey.secured():
                if (
                    response.handshake
                    and (key := (response.host, response.handshake.chain)) not in survey.trusts
                ):
                    survey.trusts[key] = await self.verifier.verify(browser, *key)
        return survey

    async def _open(self, browser: Browser, root: URL, main: bool) -> Hops:
        with browser:
            hops = await browser.follow(root, self.settings.web.body_bytes, leave=False)
            if main and hops[-1].status and not hops[-1].is_redirect:
                for path in ROBOTS_TXT, SECURITY_TXT:  # while we have the connection
                    await browser.follow(root.with_path(path), FILE_BYTES, leave=False)
        return hops

    async def _compare(self, zone: Zone, usual: Hops, address: str) -> Comparison:
        with Browser(self.client, zone, {usual[0].host: Addresses((address,), ())}) as browser:
            return Comparison(address, await browser.follow(usual[0].url, FILE_BYTES, leave=False), usual)


def _other_addresses(answer: Response, addresses: Addresses) -> list[str]:
    if not answer.status and not answer.handshake:
        return []
    ipv6 = [address for address in addresses.ipv6 or () if not is_mapped(address)]
    tried = *(addresses.ipv4 or ())[:ADDRESSES_TRIED], *ipv6[:ADDRESSES_TRIED]
    return [address for address in tried if address != answer.ip]


class SurveyCollector(Collector):
    """A collector that builds on the survey of the site."""

    findings = "webcheck"
    visits_hosts = True

    def __init__(self, services: SharedServices) -> None:
        super().__init__(services)
        self.surveyor = services.get(WebSurveyor)
        web = self.settings.web
        self.seconds = self.settings.budget.seconds + web.seconds + STEPS_OF_A_REQUEST * web.timeout
