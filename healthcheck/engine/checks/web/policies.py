from healthcheck.engine.checks.causes import web as kinds
from healthcheck.engine.checks.registry import Inapplicable, check, collected
from healthcheck.engine.checks.tags import Observations, Tags, info, notice, warning
from healthcheck.engine.checks.web.service import CURL_HTTPS, about, is_silent, not_told, site_of, why_not
from healthcheck.errors import NotMeasured
from healthcheck.model.result import Result

HALF_A_YEAR = 180 * 86400
SECURITY_HEADERS = {"Content-Security-Policy", "Referrer-Policy", "X-Content-Type-Options", "X-Frame-Options"}


class Hsts(Tags, prefix="HSTS_"):
    OK = info("{host} sets HSTS for {max_age} seconds.")
    ABSENT = notice("{host} does not set HSTS.", title="No HSTS header", cause=kinds.NO_HSTS)
    INVALID = warning(
        "Browsers ignore the HSTS header of {host}, which is malformed: {header}", cause=kinds.INVALID_HSTS
    )
    SHORT = notice(
        "{host} sets HSTS for only {max_age} seconds.",
        title="HSTS lasts less than half a year",
        cause=kinds.NO_HSTS,
    )


@check(
    "web04", Hsts, area="web", version=1, needs=[collected], cites="RFC 6797 §6.1, §8.1", reproduce=CURL_HTTPS
)
def hsts(result: Result) -> Observations:
    """A site with HTTPS tells browsers to insist on it for half a year or more."""
    site = site_of(result)
    hosts = [(site.https, site.hsts_policy)] if site.https and site.https_works is not False else []
    if (apex := site.apex_https) and apex.response_code and apex.unsafe_url != apex.url:
        hosts.append((apex, site.apex_hsts_policy))
    unknown = next((https for _, https in site.pairs() if is_silent(https)), None)
    if not hosts and not unknown:
        raise Inapplicable
    for visit, policy in hosts:
        where = about(visit)
        if policy is None:
            if not visit.response_code or (visit.turned_away and not visit.redirect_count):
                unknown = visit
            else:
                yield Hsts.ABSENT(**where)
        elif policy.max_age is None:
            yield Hsts.INVALID(**where, header=policy.header)
        else:
            yield (Hsts.SHORT if policy.max_age < HALF_A_YEAR else Hsts.OK)(**where, max_age=policy.max_age)
    if unknown:
        raise not_told(unknown)


class Headers(Tags, prefix="WEB_"):
    SECURITY_HEADERS_OK = info("The front page of {host} has the usual security headers.")
    SECURITY_HEADERS_MISSING = notice(
        "The front page of {host} lacks {header_list}.", cause=kinds.NO_SECURITY_HEADERS
    )


@check(
    "web05",
    Headers,
    area="web",
    version=1,
    needs=[collected],
    cites="CSP Level 3; Referrer Policy; Fetch (nosniff); RFC 7034",
    reproduce=CURL_HTTPS,
)
def security_headers(result: Result) -> Observations:
    """The front page limits its content, its framing, its referrers and the guessing of types."""
    site = site_of(result)
    if site.security_headers is None:
        raise why_not(site)
    if missing := SECURITY_HEADERS.difference(site.security_headers):
        yield Headers.SECURITY_HEADERS_MISSING(host=site.host, header_list=missing)
    else:
        yield Headers.SECURITY_HEADERS_OK(host=site.host)


class SecurityTxt(Tags, prefix="SECURITY_TXT_"):
    OK = info("{host} has a valid security.txt.")
    ABSENT = notice(
        "{host} has no security.txt.",
        title="No security.txt",
        cause=kinds.NO_SECURITY_TXT,
        command="curl -sSL -D - {host}/.well-known/security.txt",
    )
    INVALID = warning("The security.txt of {host} is not valid: {reason}.", cause=kinds.INVALID_SECURITY_TXT)
    WITHOUT_HTTPS = notice(
        "The security.txt of {host} comes over plain HTTP, so nobody can rely on it.",
        "Serve /.well-known/security.txt over HTTPS.",
        title="The security.txt comes over plain HTTP",
        cause=kinds.NO_SECURITY_TXT,
    )


@check(
    "web06",
    SecurityTxt,
    area="web",
    version=1,
    needs=[collected],
    cites="RFC 9116",
    reproduce="curl -sSL -D - https://{host}/.well-known/security.txt",
)
def security_txt(result: Result) -> Observations:
    """The site says whom to tell about a vulnerability."""
    site = site_of(result)
    file = site.security_txt
    if file is None:
        raise why_not(site)
    if file.status == "unmeasured":
        raise NotMeasured(file.reason)
    if file.without_https:
        yield SecurityTxt.WITHOUT_HTTPS(**(about(site.https) if site.https else {"host": site.host}))
    elif file.status == "invalid":
        yield SecurityTxt.INVALID(host=site.host, reason=file.reason)
    else:
        yield (SecurityTxt.OK if file.status == "valid" else SecurityTxt.ABSENT)(host=site.host)
