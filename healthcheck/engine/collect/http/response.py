"""What came of one request."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote

from multidict import CIMultiDict, MultiMapping
from yarl import URL

from healthcheck.engine.collect.handshake import Handshake
from healthcheck.model.web import FailureKind

REDIRECTS = (301, 302, 303, 307, 308)
LONGEST_TEXT = 300
_CHARSET = re.compile(r"""charset\s*+=\s*+["']?([\w.:-]{1,40})""", re.IGNORECASE | re.ASCII)
_SLASHES = re.compile(r"^(https?:|)[/\\]{2,}", re.IGNORECASE)
_URL_MARKS = "%/:?#[]@!$&'()*+,;="


class HttpFailed(Exception):
    """The server's fault, and so data. The message is the reason."""

    def __init__(self, reason: str, kind: FailureKind) -> None:
        super().__init__(reason)
        self.kind = kind


@dataclass(slots=True)
class Response:
    """An HTTP response with a status, or else why it has none: `failure` is theirs, `unmeasured` ours."""

    url: URL
    ip: str | None = None
    handshake: Handshake | None = None
    status: int | None = None
    headers: MultiMapping[str] = field(default_factory=CIMultiDict)
    body: bytes = b""  # decompressed
    wire_bytes: int = 0
    complete: bool = False  # whether that is the whole body
    failure: str | None = None
    unmeasured: str | None = None
    failure_kind: FailureKind | None = None
    turned_away: bool = False  # it tells nothing of what a person would get

    def header(self, name: str) -> str | None:
        """The first header of that name, fit to be stored."""
        value = self.headers.get(name)
        return None if value is None else storable(value)

    @property
    def host(self) -> str:
        return (self.url.raw_host or "").rstrip(".")

    @property
    def content_type(self) -> str | None:
        return storable(self._last_content_type).partition(";")[0].strip().lower() or None

    @property
    def charset(self) -> str | None:
        return charset_in(self._last_content_type)

    @property
    def _last_content_type(self) -> str:
        return self.headers.getall("Content-Type", [""])[-1]

    @property
    def is_redirect(self) -> bool:
        return self.status in REDIRECTS and bool(self.headers.get("Location"))


def listed(headers: MultiMapping[str], name: str) -> list[str]:
    """The items of a header that is a list, in lower case."""
    items = ",".join(headers.getall(name, ())).lower().split(",")
    return [stripped for item in items if (stripped := item.strip(" \t"))]


def charset_in(text: str) -> str | None:
    found = _CHARSET.search(text)
    return found[1].lower() if found else None


def storable(text: str) -> str:
    """The text cut short, and without the lone surrogates of stray bytes, which JSON cannot hold."""
    return text[:LONGEST_TEXT].encode(errors="surrogateescape").decode(errors="replace")


def resolve(base: URL, reference: str) -> URL | None:
    """The web address that a link or a Location names, if any, without credentials or fragment."""
    reference = _SLASHES.sub(r"\1//", reference.strip())  # as browsers forgive
    try:
        link = URL(reference, encoded=True)
        path, query = (
            quote(part, _URL_MARKS, errors="surrogateescape")
            for part in (link.raw_path, link.raw_query_string)
        )
        if link.absolute:
            origin = URL.build(
                scheme=link.scheme or base.scheme, host=link.raw_host or "", port=link.explicit_port
            )
            base, path = origin, "/." + path
        elif link.scheme not in ("", base.scheme):
            return None
        url = base.join(URL.build(path=path, query_string=query, encoded=True))
    except ValueError:
        return None
    # Browsers refuse an IPv6 address with a zone, in which yarl lets any character through.
    if url.scheme not in ("http", "https") or not url.raw_host or "%" in url.raw_host:
        return None
    return url.with_port(None) if url.is_default_port() else url
