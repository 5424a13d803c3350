"""The `pageanalyze` section: what the front page's markup makes a browser load. No script is run."""

import asyncio

from yarl import URL

from healthcheck.engine.collect.collector import SharedServices
from healthcheck.engine.collect.http import Browser, Response
from healthcheck.engine.collect.http.response import resolve, storable
from healthcheck.engine.collect.web.markup import elements, is_html
from healthcheck.engine.collect.web.policies import meta_policies
from healthcheck.engine.collect.web.survey import SurveyCollector, is_own
from healthcheck.engine.dns.facts.zone import Zone
from healthcheck.errors import NotMeasured
from healthcheck.model.result import Result
from healthcheck.model.web import PageAnalysis
from healthcheck.model.web_reasons import HttpReason, PageReason

CONNECTIONS = 4
MOST_ELEMENTS, MOST_LINKS, MOST_LISTED, MOST_TYPES = 20_000, 1000, 10, 20
WORTH_COMPRESSING = 4096
TEXT = ("text/", "application/javascript", "application/json", "image/svg+xml")
SOURCES = {"object": "data", "link": "href", "video": "poster"}
WITH_SOURCE = ("script", "img", "iframe", "frame", "embed", "audio", "video", "source", "track")
LOADED_LINKS = {"stylesheet", "icon", "preload", "modulepreload"}


class PageCollector(SurveyCollector):
    def __init__(self, services: SharedServices) -> None:
        super().__init__(services)
        self.seconds += self.settings.page.seconds

    async def collect(self, zone: Zone, result: Result) -> None:
        sites = (await zone.get(self.surveyor.survey)).sites
        page = sites[0].front_page if sites else None
        if page and page.turned_away:
            raise NotMeasured(HttpReason.TURNED_AWAY)
        if page and page.status == 200:
            if is_html(page):
                result.pageanalyze = await self._analyse(zone, page)
        elif sites and (reason := sites[0].https[-1].unmeasured or sites[0].http[-1].unmeasured):
            raise NotMeasured(reason)
        elif not page and sites and sites[0].http[-1].failure_kind == "silent":
            raise NotMeasured(sites[0].http[-1].failure)

    async def _analyse(self, zone: Zone, page: Response) -> PageAnalysis:
        limits, analysis = (
            self.settings.page,
            PageAnalysis(storable(str(page.url)), markup_cut=not page.complete),
        )
        links = _links(page, analysis)
        if page.url.scheme == "https":
            if _upgrades_requests(page):
                links = [url.with_scheme("https") for url in links]
            analysis.mixed_content = [storable(str(url)) for url in links if url.scheme == "http"][
                :MOST_LISTED
            ]
        outside = [url.raw_host or "" for url in links if not is_own(url, zone) and url.host != page.url.host]
        analysis.external_resources = len(outside)
        analysis.external_hosts = sorted(set(map(storable, outside)))[: limits.resources]
        if len(links) > limits.resources:
            analysis.partial = PageReason.TOO_MANY_RESOURCES
        _count(analysis, [page])
        # In order of origin, so that connections are used again.
        queue = sorted(links[: limits.resources], key=lambda url: str(url.origin()))
        browser = Browser(self.surveyor.client, zone, seconds=limits.seconds)
        await asyncio.gather(*(self._load(browser.tab(), queue, analysis) for _ in range(CONNECTIONS)))
        analysis.broken = sorted(analysis.broken)[:MOST_LISTED]
        analysis.uncompressed = sorted(analysis.uncompressed)[:MOST_LISTED]
        return analysis

    async def _load(self, browser: Browser, queue: list[URL], analysis: PageAnalysis) -> None:
        limits = self.settings.page
        with browser:
            while queue:
                if max(analysis.total_bytes, analysis.decoded_bytes) >= limits.total_bytes:
                    analysis.partial = PageReason.TOO_MANY_BYTES
                    return
                _count(analysis, await browser.follow(queue.pop(), limits.resource_bytes))
                browser.forget()


def _links(page: Response, analysis: PageAnalysis) -> list[URL]:
    base = None
    links: list[URL] = []
    for number, element in enumerate(elements(page)):
        if number == MOST_ELEMENTS or len(links) >= MOST_LINKS:
            analysis.markup_cut, analysis.partial = True, PageReason.TOO_MANY_ELEMENTS
            break
        if element.name == "base" and base is None and "href" in element.attributes:
            base = resolve(page.url, element.attributes["href"])
        elif element.name in WITH_SOURCE or element.name in SOURCES:
            attributes = element.attributes
            if element.name == "link" and LOADED_LINKS.isdisjoint(attributes.get("rel", "").lower().split()):
                continue
            for name in "src", SOURCES.get(element.name, ""):
                if attributes.get(name, "").strip() and (url := resolve(base or page.url, attributes[name])):
                    links.append(url)
    return list(dict.fromkeys(links))


def _upgrades_requests(page: Response) -> bool:
    policies = [
        *page.headers.getall("Content-Security-Policy", ()),
        meta_policies(page).get("content-security-policy", ""),
    ]
    return any("upgrade-insecure-requests" in policy.lower() for policy in policies)


def _count(analysis: PageAnalysis, hops: list[Response]) -> None:
    url, end = storable(str(hops[0].url)), hops[-1]
    analysis.total_requests += sum(hop.status is not None for hop in hops)
    analysis.total_bytes += sum(hop.wire_bytes for hop in hops)
    analysis.decoded_bytes += sum(len(hop.body) for hop in hops)
    if end.status is None or end.status >= 400 or end.turned_away:
        if end.unmeasured or end.turned_away:
            analysis.partial = end.unmeasured or PageReason.RESOURCES_DENIED
        else:
            analysis.broken.append(url)
        return
    if not end.complete:
        analysis.partial = analysis.partial or PageReason.RESOURCES_CUT
    kind = end.content_type or "unknown"
    kind = kind if kind in analysis.mime or len(analysis.mime) < MOST_TYPES else "other"
    analysis.mime[kind] = analysis.mime.get(kind, 0) + 1
    if end.headers.get("Content-Encoding", "identity").lower() != "identity":
        analysis.compressed_resources += 1
    elif kind.startswith(TEXT) and end.wire_bytes > WORTH_COMPRESSING:
        analysis.uncompressed.append(url)


COLLECTOR = PageCollector
