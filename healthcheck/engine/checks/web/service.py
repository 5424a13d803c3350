from itertools import pairwise

from healthcheck.engine.checks.causes import web as kinds
from healthcheck.engine.checks.registry import Inapplicable, check, collected
from healthcheck.engine.checks.tags import Observations, Tags, error, info, notice, warning
from healthcheck.errors import NotMeasured
from healthcheck.model.result import Result
from healthcheck.model.web import Visit, WebInfo, host_of
from healthcheck.model.web_reasons import HttpReason

CURL_HTTP = "curl -sSL -m 20 -o /dev/null -D - http://{host}/"
CURL_HTTPS = "curl -sSL -m 20 -o /dev/null -D - https://{host}/"


def site_of(result: Result) -> WebInfo:
    """The section of a domain of which some host has answered."""
    site = result.webinfo
    if site is None:
        raise Inapplicable
    if not any(visit.response_code or visit.turned_away for visit in site.visits()):
        raise why_not(site)
    return site


def why_not(site: WebInfo) -> Exception:
    """Why something of the main host's front page is not there to judge."""
    for visit in site.https, site.http:
        if visit and (_untold(visit) or is_silent(visit)):
            return not_told(visit)
    return Inapplicable()


def about(visit: Visit) -> dict[str, str]:
    """The arguments that name a visit's server."""
    host = host_of(visit.url)
    return {"host": host, "ip": visit.ip} if visit.ip else {"host": host}


def not_told(visit: Visit) -> NotMeasured:
    return NotMeasured(visit.unmeasured or visit.failure or HttpReason.TURNED_AWAY)


def is_silent(visit: Visit) -> bool:
    """Silence may be a fault, but it hides the others, which must not seem to be fixed."""
    return visit.failure_kind == "silent"


def _untold(visit: Visit) -> bool:
    return bool(visit.unmeasured) or visit.turned_away


def _raise_if_unmeasured(visits: list[Visit]) -> None:
    for visit in visits:
        if _untold(visit):
            raise not_told(visit)


class FrontPage(Tags, prefix="WEB_"):
    FRONT_PAGE_OK = info("{url} leads to a page.")
    NO_SERVER = notice("{host} has an address, but no web server: {reason}.", cause=kinds.NO_WEB_SERVER)
    REDIRECT_BROKEN = error("{url} leads to no page: at {target}, {reason}.", cause=kinds.BROKEN_REDIRECT)
    REDIRECT_UNSAFE = error(
        "{url} leads to {target}, whose certificate or TLS version browsers refuse.",
        cause=kinds.UNSAFE_REDIRECT,
        blames=False,
    )
    SERVER_ERROR = error("{url} ends in status {status}.", cause=kinds.WEB_SERVER_ERROR)
    NO_FRONT_PAGE = warning("{url} ends in status {status}.", cause=kinds.NO_FRONT_PAGE)


@check(
    "web01", FrontPage, area="web", version=1, needs=[collected], cites="RFC 9110 §15", reproduce=CURL_HTTP
)
def front_page(result: Result) -> Observations:
    """`www.` and the apex, where they have addresses, lead to a page."""
    if not result.webinfo or not result.webinfo.host:
        raise Inapplicable
    for http, https in result.webinfo.pairs():
        if http.failure and https.failure and not (http.response_code or https.response_code):
            yield FrontPage.NO_SERVER(**about(http), reason=http.failure)
    roots = tuple(visit.url for visit in result.webinfo.visits())  # their certificates are tls01's to tls03's
    unsafe = {visit.unsafe_url: visit for visit in reversed(result.webinfo.visits())}
    for target, visit in unsafe.items():
        if target and not target.startswith(roots):
            yield FrontPage.REDIRECT_UNSAFE(**about(visit), url=visit.url, target=target)
    ends = set()
    for visit in result.webinfo.visits():
        status, where = visit.response_code, {**about(visit), "url": visit.url}
        if not status or _untold(visit) or visit.final_url in ends:
            continue
        ends.add(visit.final_url)
        if visit.failure:
            yield FrontPage.REDIRECT_BROKEN(**where, target=visit.final_url, reason=visit.failure)
        elif status >= 400:
            yield (FrontPage.SERVER_ERROR if status >= 500 else FrontPage.NO_FRONT_PAGE)(
                **where, status=status
            )
        elif not visit.unsafe_url:
            yield FrontPage.FRONT_PAGE_OK(**where)
    _raise_if_unmeasured(result.webinfo.visits())
    for http, https in result.webinfo.pairs():
        if is_silent(http) and is_silent(https):
            raise not_told(http)


class Https(Tags, prefix="WEB_"):
    HTTPS_OFFERED = info("{host} answers over HTTPS.")
    NO_HTTPS = warning("{host} serves HTTP, but not HTTPS: {reason}.", cause=kinds.NO_HTTPS)


@check(
    "web02", Https, area="web", version=1, needs=[collected], cites="RFC 9110 §4.2.2", reproduce=CURL_HTTPS
)
def https_offered(result: Result) -> Observations:
    """A host that serves HTTP serves HTTPS too."""
    unknown = []
    for http, https in site_of(result).pairs():
        if https.response_code or https.turned_away:
            yield Https.HTTPS_OFFERED(**about(https))
        elif https.unmeasured:
            unknown.append(https)
        elif http.response_code:
            yield Https.NO_HTTPS(**about(https), reason=https.failure)
    _raise_if_unmeasured(unknown)


class Redirect(Tags, prefix="WEB_"):
    REDIRECTS_TO_HTTPS = info("{url} redirects to HTTPS.")
    NO_REDIRECT_TO_HTTPS = warning(
        "{url} stays on HTTP, though the host has HTTPS.",
        "Redirect every HTTP request to HTTPS, with status 301.",
        title="HTTP does not redirect to HTTPS",
        cause=kinds.VISITORS_ON_HTTP,
    )
    REDIRECTS_TO_HTTP = warning(
        "{url} redirects to {target}, without TLS.",
        "Redirect only to https:// URLs.",
        title="HTTPS redirects to plain HTTP",
        cause=kinds.VISITORS_ON_HTTP,
    )


@check(
    "web03", Redirect, area="web", version=1, needs=[collected], cites="RFC 6797 §7.2", reproduce=CURL_HTTP
)
def redirect_to_https(result: Result) -> Observations:
    """Visitors to a host with HTTPS end up on HTTPS, and never leave it on the way."""
    pairs = site_of(result).pairs()
    secure = [(http, https) for http, https in pairs if https.response_code or https.turned_away]
    unknown = [
        https
        for http, https in pairs
        if (http, https) not in secure and (https.unmeasured or is_silent(https))
    ]
    if not secure and not unknown:
        raise Inapplicable
    for http, https in secure:
        if target := _downgrade(https):
            yield Redirect.REDIRECTS_TO_HTTP(**about(https), url=https.url, target=target)
        elif target := _downgrade(http):
            yield Redirect.REDIRECTS_TO_HTTP(**about(http), url=http.url, target=target)
        elif http.final_url.startswith("https:"):
            yield Redirect.REDIRECTS_TO_HTTPS(**about(http), url=http.url)
        elif _untold(http) or is_silent(http):
            unknown.append(http)
        elif not http.failure:
            yield Redirect.NO_REDIRECT_TO_HTTPS(**about(http), url=http.url)
    if unknown:
        raise not_told(unknown[0])


def _downgrade(visit: Visit) -> str | None:
    """The first URL without TLS that follows one with it. A loop is a fault of its own."""
    if visit.failure_kind == "redirect":
        return None
    steps = pairwise([visit.url, *visit.redirect_urls])
    return next((to for at, to in steps if at.startswith("https:") and to.startswith("http:")), None)
