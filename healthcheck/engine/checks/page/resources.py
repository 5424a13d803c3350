from healthcheck.engine.checks.causes import web as kinds
from healthcheck.engine.checks.registry import Inapplicable, check, collected
from healthcheck.engine.checks.tags import Observations, Tag, Tags, notice, warning
from healthcheck.errors import NotMeasured
from healthcheck.model.result import Result
from healthcheck.model.web import PageAnalysis, host_of

CURL_PAGE = "curl -sSL --compressed -D - https://{host}/"


def _page_of(result: Result) -> PageAnalysis:
    if result.pageanalyze is None:
        raise Inapplicable
    return result.pageanalyze


def _listed(tag: Tag, page: PageAnalysis, urls: list[str], unknown: str | None) -> Observations:
    if urls:
        yield tag(host=host_of(page.url), url=page.url, url_list=[url.replace(";", "%3B") for url in urls])
    elif unknown:
        raise NotMeasured(unknown)


class MixedContent(Tags, prefix="PAGE_"):
    MIXED_CONTENT = warning("{url} loads over plain HTTP: {url_list}.", cause=kinds.MIXED_CONTENT)


@check(
    "page01",
    MixedContent,
    area="page",
    version=1,
    needs=[collected],
    cites="W3C Mixed Content",
    reproduce=CURL_PAGE,
)
def mixed_content(result: Result) -> Observations:
    """A page served over HTTPS loads nothing over HTTP."""
    page = _page_of(result)
    if not page.url.startswith("https:"):
        raise Inapplicable
    return _listed(
        MixedContent.MIXED_CONTENT, page, page.mixed_content, page.partial if page.markup_cut else None
    )


class Resources(Tags, prefix="PAGE_"):
    BROKEN_RESOURCES = warning(
        "{url} links to what cannot be loaded: {url_list}.", cause=kinds.BROKEN_RESOURCES
    )


@check(
    "page02", Resources, area="page", version=1, needs=[collected], cites="RFC 9110 §15", reproduce=CURL_PAGE
)
def broken_resources(result: Result) -> Observations:
    """All that the front page loads is there."""
    page = _page_of(result)
    return _listed(Resources.BROKEN_RESOURCES, page, page.broken, page.partial)


class Compression(Tags, prefix="PAGE_"):
    UNCOMPRESSED = notice(
        "{url} loads text that is not compressed: {url_list}.", cause=kinds.UNCOMPRESSED_TEXT
    )


@check(
    "page03",
    Compression,
    area="page",
    version=1,
    needs=[collected],
    cites="RFC 9110 §8.4",
    reproduce=CURL_PAGE,
)
def compression(result: Result) -> Observations:
    """Text of more than 4 KB is sent compressed."""
    page = _page_of(result)
    return _listed(Compression.UNCOMPRESSED, page, page.uncompressed, page.partial)
