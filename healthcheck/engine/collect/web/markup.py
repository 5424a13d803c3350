"""The start tags of a page. HTML tree builders take quadratic time on hostile nesting; we need no tree."""

import re
from collections.abc import Iterator
from html import unescape

import webencodings
from msgspec import Struct

from healthcheck.engine.collect.http.response import Response, charset_in

HTML = ("text/html", "application/xhtml+xml")
PRESCAN_BYTES = 4096
LONGEST_VALUE = 4000

_VALUE = r"""\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s>]*+))"""
_TAG = re.compile(
    r"""<!--(?:-?>|.*?(?:-->|\Z))|<([a-zA-Z][^\s/>]*+)((?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+)>?""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"([^\s/=]++)\s*+(?:={_VALUE})?")
_META = re.compile(r"<meta\s[^>]*+", re.IGNORECASE)
_TEXT_ENDS = {
    name: re.compile(rf"</{name}|\Z", re.IGNORECASE)
    for name in ("script", "style", "title", "textarea", "noscript", "template", "iframe")
}


class Element(Struct, gc=False):
    name: str
    source: str  # of its attributes
    text: str  # of a title or the like

    @property
    def attributes(self) -> dict[str, str]:
        return {
            name.lower(): unescape(value)
            for name, *forms in reversed(_ATTRIBUTE.findall(self.source))
            if len(value := "".join(forms)) <= LONGEST_VALUE
        }


def is_html(response: Response) -> bool:
    return response.content_type in HTML


def charset_of(response: Response) -> str | None:
    """The page's charset, as stated in the header, or else in the markup."""
    if response.charset or not is_html(response):
        return response.charset
    return charset_in(" ".join(_META.findall(response.body[:PRESCAN_BYTES].decode("latin-1"))))


def elements(response: Response) -> Iterator[Element]:
    if not is_html(response):
        return
    page, _ = webencodings.decode(response.body, webencodings.lookup(charset_of(response) or "") or "utf-8")
    position = 0
    while tag := _TAG.search(page, position):
        position = tag.end()
        if tag[1]:
            name, text = tag[1].lower(), ""
            if name in _TEXT_ENDS and (end := _TEXT_ENDS[name].search(page, position)):
                text, position = page[position : min(end.start(), position + LONGEST_VALUE)], end.end()
            yield Element(name, tag[2], text)
