from healthcheck.model.web import Visit, WebInfo
from healthcheck.report.coverage import INAPPLICABLE, UNMEASURED, Gap
from healthcheck.report.questions import Answer, Domain, Questions, yes_or_no

QUESTIONS = Questions()
WEB = "Web"


def _site(domain: Domain) -> WebInfo | Gap:
    info = domain.result.webinfo
    if info is None:
        return UNMEASURED
    return info if info.http or info.https else INAPPLICABLE


def _secure_site(domain: Domain) -> WebInfo | Gap:
    site = _site(domain)
    return INAPPLICABLE if isinstance(site, WebInfo) and site.https_works is False else site


def front_page(domain: Domain) -> Visit | Gap:
    """The visit that got an answer, by HTTPS if both did."""
    site = _site(domain)
    if isinstance(site, Gap):
        return site
    gap = INAPPLICABLE
    for visit in site.https, site.http:
        if visit and visit.response_code:
            return visit
        if visit and visit.unmeasured:
            gap = UNMEASURED
    return gap


@QUESTIONS.add(WEB, "HTTPS", {"yes": ("Works", "good"), "no": ("Does not work", "warning")})
def https(domain: Domain) -> Answer:
    site = _site(domain)
    return site if isinstance(site, Gap) else yes_or_no(site.https_works)


@QUESTIONS.add(WEB, "HSTS on sites with HTTPS", {"yes": ("Set", "good"), "no": ("Not set", "neutral")})
def hsts(domain: Domain) -> Answer:
    site = _secure_site(domain)
    return site if isinstance(site, Gap) else yes_or_no(site.hsts)


@QUESTIONS.add(
    WEB,
    "Certificates",
    {
        "valid": ("Valid", "good"),
        "expiring": ("Expires soon", "notice"),
        "expired": ("Expired, or not yet valid", "error"),
        "wrong-name": ("For another name", "error"),
        "untrusted": ("Not trusted", "error"),
    },
)
def certificates(domain: Domain) -> Answer:
    scan = domain.result.sslscan_web
    certificate = scan.certificate if scan else None
    if certificate is None:
        site = _secure_site(domain)
        examined = "tls" in domain.scope.collectors and "tls" not in domain.coverage.unmeasured
        return site if examined and isinstance(site, Gap) else UNMEASURED
    dates = certificate.dates_at(domain.result.finish)
    if dates in ("expired", "not-yet-valid"):
        return "expired"
    if certificate.trusted is False:
        return "untrusted"
    if certificate.name_matches is False:
        return "wrong-name"
    if not (certificate.trusted and certificate.name_matches):
        return UNMEASURED
    return "expiring" if dates == "expiring" else "valid"


def _of_front_page(domain: Domain, field: str) -> Answer:
    page = front_page(domain)
    return page if isinstance(page, Gap) else str(getattr(page, field) or "(not stated)")


@QUESTIONS.add(WEB, "Web server software")
def web_software(domain: Domain) -> Answer:
    return _of_front_page(domain, "type")


@QUESTIONS.add(WEB, "Status codes")
def status_codes(domain: Domain) -> Answer:
    return _of_front_page(domain, "response_code")


@QUESTIONS.add(WEB, "Content types")
def content_types(domain: Domain) -> Answer:
    return _of_front_page(domain, "content_type")


@QUESTIONS.add(WEB, "Charsets")
def charsets(domain: Domain) -> Answer:
    return _of_front_page(domain, "charset")


def web_addresses(domain: Domain) -> set[str] | Gap:
    site = _site(domain)
    if isinstance(site, Gap):
        return site
    return {visit.ip for visit in (site.http, site.https) if visit and visit.ip} or UNMEASURED
