"""The visit to a domain's web servers, which the web, tls and page collectors share."""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace
from yarl import URL

from healthcheck.cache import Cache
from healthcheck.collect.certificates import Certificates, issuer_url
from healthcheck.collect.collector import Collector, Kit, Service
from healthcheck.collect.handshake import Chain
from healthcheck.collect.hosts import Addresses, web_hosts
from healthcheck.collect.http import Browser, Client, Response
from healthcheck.collect.http.response import resolve
from healthcheck.errors import NotMeasured
from healthcheck.model.web import Certificate
from healthcheck.names import is_within
from healthcheck.zone.zone import Zone

FILES = ("/robots.txt", "/.well-known/security.txt")
FILE_BYTES = 32_768
MOST_MISSING_ISSUERS, ISSUER_SECONDS = 3, 3600
STEPS_OF_A_REQUEST = 10  # a connection and a handshake at each of four addresses, the headers and the body

Trail = list[Response]


class Trust(NamedTuple):
    certificate: Certificate | None
    incomplete: bool = False
    unmeasured: str | None = None


class Site(NamedTuple):
    """One host's front pages."""

    name: str
    addresses: Addresses
    http: Trail
    https: Trail
    trust: Trust | None  # None without a handshake

    @property
    def front_page(self) -> Response | None:
        """Where a visitor ends up, by HTTPS if that works."""
        answers = [trail[-1] for trail in (self.https, self.http) if trail[-1].status]
        return min(answers, key=lambda page: page.status != 200, default=None)


class Survey(NamedTuple):
    sites: list[Site]  # the main host's first
    browser: Browser  # it remembers all that was fetched


def root_of(scheme: str, host: str) -> URL:
    return URL.build(scheme=scheme, host=host, path="/", encoded=True)


def is_own(url: URL, zone: Zone) -> bool:
    return is_within(url.raw_host or "", zone.name)


class Visitor(Service):
    def __init__(self, kit: Kit) -> None:
        super().__init__(kit)
        self.client = kit.get(Client)
        self.certificates = kit.get(Certificates)
        self._issuers: Cache[URL, bytes] = Cache(500)

    async def survey(self, zone: Zone) -> Survey:
        """A fact. Each origin is visited once, side by side; redirects between them then need no request."""
        hosts = await zone.get(web_hosts)
        roots = [root_of(scheme, host) for host in hosts for scheme in ("https", "http")]
        with Browser(self.client, zone, hosts) as browser:
            await asyncio.gather(*(self._open(browser.tab(), root, root is roots[0]) for root in roots))
            sites = []
            for host, addresses in hosts.items():
                https = await browser.follow(root_of("https", host), self.settings.web.body_bytes)
                http = await browser.follow(root_of("http", host), self.settings.web.body_bytes)
                shake = https[0].handshake
                trust = await self._trust(browser, shake.chain, host) if shake else None
                sites.append(Site(host, addresses, http, https, trust))
        return Survey(sites, browser)

    async def files(self, browser: Browser, origin: URL, *, leave: bool = True) -> Iterable[Response]:
        return [(await browser.follow(origin.with_path(path), FILE_BYTES, leave=leave))[-1] for path in FILES]

    async def _open(self, browser: Browser, root: URL, main: bool) -> None:
        with browser:
            end = (await browser.follow(root, self.settings.web.body_bytes, leave=False))[-1]
            if main and end.status and not end.is_redirect:
                await self.files(browser, root, leave=False)  # while we have the connection

    async def _trust(self, browser: Browser, sent: Chain, host: str) -> Trust:
        """Browsers fetch the issuers that a server forgets to send, so we must too."""
        chain, certificate = sent, None
        try:
            certificate = self.certificates.describe(chain, host)
            while certificate.distrust == "unknown issuer" and len(chain) < len(sent) + MOST_MISSING_ISSUERS:
                if not (issuer := await self._missing_issuer(browser, chain)):
                    break
                chain += (issuer,)
                certificate = self.certificates.describe(chain, host)
        except NotMeasured as reason:
            return Trust(
                certificate and replace(certificate, trusted=None, distrust=None), False, str(reason)
            )
        return Trust(certificate, incomplete=bool(certificate.trusted) and chain != sent)

    async def _missing_issuer(self, browser: Browser, chain: Chain) -> bytes | None:
        url = resolve(URL(), issuer_url(chain) or "")
        if url is None:
            return None
        if known := self._issuers.get(url):
            return known
        file = (await browser.follow(url, FILE_BYTES))[-1]
        if file.failure or file.status in (404, 410):
            return None
        if file.status != 200:
            raise NotMeasured("the chain lacks an issuer that we could not fetch")
        self.certificates.describe((file.body,))
        self._issuers.put(url, file.body, ISSUER_SECONDS)
        return file.body


class VisitingCollector(Collector):
    """One that builds on the survey."""

    findings = "webcheck"
    visits_hosts = True

    def __init__(self, kit: Kit) -> None:
        super().__init__(kit)
        self.visitor = kit.get(Visitor)
        web = self.settings.web
        self.seconds = self.settings.budget.seconds + web.seconds + STEPS_OF_A_REQUEST * web.timeout
