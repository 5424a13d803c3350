"""Telling a site's own answer from one that only turns a crawler away."""

from collections.abc import Mapping

# For want of credentials or a client certificate, by a rate limit, or by a firewall's or a country's rules.
STATUSES = (401, 403, 406, 407, 418, 429, 451, 495, 496, 503, 511, 999)
CHALLENGE_HEADERS = ("x-amzn-waf-action", "cf-mitigated", "x-vercel-mitigated", "sg-captcha")
LONGEST_CHALLENGE = 16_384
CHALLENGE_MARKS = (
    b"window.gokuProps",  # AWS WAF
    b"Incapsula incident ID",  # Imperva
    b"sucuri_cloudproxy_js",
    b'id="anubis_challenge"',
    b"/.well-known/sgcaptcha/",  # SiteGround
    b"<title>Request Rejected</title>",  # F5
    b"<title>One moment, please...</title>",  # Imunify360
    b"<title>400 No required SSL certificate was sent</title>",  # nginx
)


def turns_away(status: int, headers: Mapping[str, str], body: bytes) -> bool:
    return (
        status in STATUSES
        or any(name in headers for name in CHALLENGE_HEADERS)
        or (len(body) <= LONGEST_CHALLENGE and any(mark in body for mark in CHALLENGE_MARKS))
    )
