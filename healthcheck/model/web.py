"""The `webinfo`, `whatweb`, `sslscan_web` and `pageanalyze` sections. None means that we never found out."""

from msgspec import Struct


class Certificate(Struct, omit_defaults=True):
    subject: str
    issuer: str
    not_after: float
    trusted: bool | None = None
    name_matches: bool | None = None


class Visit(Struct, omit_defaults=True):
    """One fetch of a front page."""

    url: str
    ip: str | None = None
    response_code: int | None = None
    type: str | None = None  # the server software
    version: str | None = None
    content_type: str | None = None
    charset: str | None = None
    failure: str | None = None  # their fault
    unmeasured: str | None = None  # ours


class WebInfo(Struct, omit_defaults=True):
    """`http` and `https` are the visits to the main host: `www.` if it has an address, or else the apex."""

    http: Visit | None = None
    https: Visit | None = None
    https_works: bool | None = None
    redirects_to_https: bool | None = None
    hsts: bool | None = None


class WhatWeb(Struct, omit_defaults=True):
    target: str
    title: str | None = None
    technologies: list[str] = []


class TlsScan(Struct, omit_defaults=True):
    name: str
    ip: str | None = None
    version: str | None = None
    certificate: Certificate | None = None


class PageAnalysis(Struct, omit_defaults=True):
    url: str
