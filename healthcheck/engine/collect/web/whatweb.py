"""A page's title, and what it is made with."""

import re
from html import unescape
from itertools import islice

from healthcheck.engine.collect.http.response import LONGEST_TEXT, Response
from healthcheck.engine.collect.web.markup import elements
from healthcheck.model.web import WhatWeb

MOST_ELEMENTS, MOST_TECHNOLOGIES = 400, 20
HEADERS = {
    "CF-Ray": "Cloudflare",
    "X-Amz-Cf-Id": "Amazon CloudFront",
    "X-AspNet-Version": "ASP.NET",
    "X-Drupal-Cache": "Drupal",
    "X-Fastly-Request-Id": "Fastly",
    "X-GitHub-Request-Id": "GitHub Pages",
    "X-Nf-Request-Id": "Netlify",
    "X-ShopId": "Shopify",
    "X-Varnish": "Varnish",
    "X-Vercel-Id": "Vercel",
    "X-Wix-Request-Id": "Wix",
}
COOKIES = {
    "ASP.NET_SessionId": "ASP.NET",
    "JSESSIONID": "Java",
    "laravel_session": "Laravel",
    "PHPSESSID": "PHP",
}
IN_LINKS = {
    "/_next/": "Next.js",
    "/_nuxt/": "Nuxt",
    "/typo3conf/": "TYPO3",
    "/typo3temp/": "TYPO3",
    "/wp-content/": "WordPress",
    "/wp-includes/": "WordPress",
    "bootstrap.min.": "Bootstrap",
    "cdn.shopify.com": "Shopify",
    "fonts.googleapis.com": "Google Fonts",
    "google-analytics.com": "Google Analytics",
    "googletagmanager.com/gtag": "Google Analytics",
    "googletagmanager.com/gtm": "Google Tag Manager",
    "jquery": "jQuery",
    "matomo.js": "Matomo",
    "react-dom": "React",
    "squarespace.com": "Squarespace",
}
_PRODUCT = re.compile(r"\s*([^\W\d][\w.!-]*(?: (?!v?\d)\w[\w.!-]*){0,2})(?:[/ ]v?(\d[\w.-]*))?")


def product(text: str | None) -> tuple[str | None, str | None]:
    """The name and version in the likes of "Apache/2.4.62 (Debian)" and "WordPress 6.4"."""
    found = _PRODUCT.match((text or "")[:LONGEST_TEXT])
    return (found[1], found[2]) if found else (None, None)


def identify(target: str, page: Response) -> WhatWeb:
    stated = [page.header(name) for name in ("Server", "X-Powered-By", "X-Generator")]
    found = [technology for name, technology in HEADERS.items() if name in page.headers]
    found += [COOKIES.get(cookie.partition("=")[0], "") for cookie in page.headers.getall("Set-Cookie", ())]
    title, links = None, ""
    for element in islice(elements(page), MOST_ELEMENTS):
        if element.name == "title" and title is None:
            title = " ".join(unescape(element.text).split())[:LONGEST_TEXT]
        elif element.name in ("script", "link"):
            links += element.source
        elif element.name == "meta" and "generator" in element.source.lower():
            attributes = element.attributes
            if attributes.get("name", "").lower() == "generator":
                stated.append(attributes.get("content"))
    found += [technology for mark, technology in IN_LINKS.items() if mark in links]
    found += [product(text)[0] or "" for text in stated]
    return WhatWeb(target, title or None, sorted(set(found) - {""})[:MOST_TECHNOLOGIES], page.status)
