"""What a site declares in its headers and its well-known files."""

import re
from datetime import datetime
from itertools import islice
from time import time

from healthcheck.engine.collect.http.response import Response, storable
from healthcheck.engine.collect.web.markup import elements, is_html
from healthcheck.model.web import CONNECTION_FAILURES, Hsts, SecurityTxt
from healthcheck.model.web_reasons import HttpFailure, HttpReason, SecurityTxtReason

LONGEST_MAX_AGE = 2**31
MOST_HEAD_ELEMENTS = 200
_TOKEN = r"[!#$%&'*+.^_`|~\w-]++"
_DIRECTIVE = re.compile(
    rf'[ \t]*+(?:({_TOKEN})[ \t]*+(?:=[ \t]*+(?:({_TOKEN})|"((?:[^"\\]|\\.)*+)")[ \t]*+)?)?(?:;|\Z)', re.ASCII
)
_FIELD = re.compile(r"^(contact|expires):[ \t]*+(.*)", re.IGNORECASE | re.MULTILINE)
_URI = re.compile(r"[a-z][a-z0-9+.-]*:\S", re.IGNORECASE)


def hsts_of(response: Response) -> Hsts | None:
    """The response's HSTS policy (RFC 6797 §6.1). Only the first header counts (§8.1)."""
    header = response.headers.get("Strict-Transport-Security")
    if header is None:
        return None
    directives: dict[str, str | None] = {}
    invalid, position = Hsts(storable(header)), 0
    while position < len(header):
        directive = _DIRECTIVE.match(header, position)
        if not directive:
            return invalid
        position = directive.end()
        if name := (directive[1] or "").lower():
            if name in directives:
                return invalid
            directives[name] = directive[2] or directive[3]
    seconds = directives.get("max-age") or ""
    if not (seconds.isascii() and seconds.isdigit()) or directives.get("includesubdomains") is not None:
        return invalid
    max_age = int(min(float(seconds), LONGEST_MAX_AGE))
    return Hsts(invalid.header, max_age, "includesubdomains" in directives, "preload" in directives)


def security_headers_of(page: Response) -> list[str]:
    """The security headers in force, by a header or by what browsers take in its place."""

    def value(name: str) -> str:
        return ",".join(page.headers.getall(name, ())).lower()

    meta = meta_policies(page)
    policy, framing = value("Content-Security-Policy"), value("X-Frame-Options")
    in_force = {
        "Content-Security-Policy": policy or meta.get("content-security-policy"),
        "Referrer-Policy": value("Referrer-Policy") or meta.get("referrer"),
        "X-Content-Type-Options": value("X-Content-Type-Options").partition(",")[0].strip() == "nosniff",
        "X-Frame-Options": "frame-ancestors" in policy or "deny" in framing or "sameorigin" in framing,
    }
    return [name for name, present in in_force.items() if present]


def meta_policies(page: Response) -> dict[str, str]:
    """The content of each meta element of the head, by its name or http-equiv."""
    found = {}
    for element in islice(elements(page), MOST_HEAD_ELEMENTS):
        if element.name == "body":
            break
        if element.name == "meta":
            attributes = element.attributes
            name = attributes.get("http-equiv") or attributes.get("name", "")
            found[name.lower()] = attributes.get("content", "")
    return found


def is_served(file: Response) -> bool | None:
    """Whether a text file is there. Many sites answer every path with a page, which is no such file."""
    if (
        file.unmeasured
        or file.turned_away
        or file.failure_kind in CONNECTION_FAILURES
        or (file.status or 0) >= 500
    ):
        return None
    return file.status == 200 and not is_html(file) and not file.body.lstrip().startswith(b"<")


def security_txt_of(hops: list[Response]) -> SecurityTxt:
    """The verdict on a security.txt, by RFC 9116 §2.5 and §3."""
    file = hops[-1]
    served = is_served(file)
    if served is None:
        answer = HttpReason.TURNED_AWAY if file.turned_away else HttpFailure.STATUS(status=file.status)
        return SecurityTxt("unmeasured", file.unmeasured or file.failure or answer)
    if not served:
        return SecurityTxt("absent")
    if not file.complete:
        return SecurityTxt("unmeasured", SecurityTxtReason.INCOMPLETE)
    fields: dict[str, list[str]] = {"contact": [], "expires": []}
    for name, value in _FIELD.findall(file.body.decode("utf-8-sig", "replace")):
        fields[name.lower()].append(value.strip())
    if not any(map(_URI.match, fields["contact"])):
        return SecurityTxt("invalid", SecurityTxtReason.NO_CONTACT)
    if len(fields["expires"]) != 1:
        return SecurityTxt("invalid", SecurityTxtReason.NOT_ONE_EXPIRES)
    expires = _moment(fields["expires"][0])
    if expires is None:
        return SecurityTxt("invalid", SecurityTxtReason.BAD_EXPIRES)
    if expires < time():
        return SecurityTxt("invalid", SecurityTxtReason.EXPIRED, expires)
    if file.content_type != "text/plain":
        return SecurityTxt("invalid", SecurityTxtReason.NOT_PLAIN_TEXT, expires)
    if any(hop.url.scheme != "https" for hop in hops):
        return SecurityTxt("invalid", SecurityTxtReason.WITHOUT_HTTPS, expires, without_https=True)
    return SecurityTxt("valid", None, expires)


def _moment(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else None
