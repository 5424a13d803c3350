"""The domain in one cell of a list."""

import re
from functools import lru_cache

from healthcheck.errors import BadInput
from healthcheck.names import MAX_NAME, normalise

_CLEAN = re.compile(r"(?:[a-z0-9_-]{1,63}\.)+[a-z][a-z0-9-]{1,62}")
_URL = re.compile(
    r"(?:(?:[a-z][a-z0-9+.-]*:)?//(?:[^/?#@]*@)?)?(?P<host>[^/?#]*?)(?::\d*)?(?:[/?#]\S*)?", re.IGNORECASE
)
_ADDRESS = re.compile(r"\[.*\]|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*|\d+(?:\.\d+){3}", re.IGNORECASE)
_PAGE_ENDING = r"(?:[sx]?html?|php|aspx?|jsp|pdf|jpe?g|png)\b"
_NAME = rf"(?:[\w-]{{1,63}}\.){{1,20}}(?!{_PAGE_ENDING})[^\W\d_][\w-]{{1,62}}\.?"
# A comma, semicolon or bar may be part of a URL's path, unless another URL or a name follows it.
_NEXT_ENTRY = re.compile(rf"[,;|](?=https?://|{_NAME}(?:[,;|/:]|$))", re.IGNORECASE)
COMMENT = re.compile(r"\s#")


@lru_cache(256)  # international names are slow to read, and a workbook can repeat one for nothing
def domain_in(cell: str) -> str:
    """The cell holds a name or a URL, and perhaps a comment. Raises BadInput with the cause."""
    if len(cell) <= MAX_NAME and _CLEAN.fullmatch(cell):
        return cell
    text = COMMENT.split(cell.strip(), maxsplit=1)[0].strip()
    if len(text.split(maxsplit=1)) > 1:
        raise BadInput("a domain name has no spaces")
    if _NEXT_ENTRY.search(text):
        raise BadInput("it holds several names or URLs; give each a line of its own")
    host = _host_of(text)
    if "@" in host:
        raise BadInput("it is a mail address")
    if _ADDRESS.fullmatch(host):
        raise BadInput("it is an IP address")
    name = normalise(host)
    if "." not in name and not host.endswith("."):
        raise BadInput("it has no dot (write a top-level domain with a final one)")
    last_label = name.rpartition(".")[2]
    if len(last_label) < 2 or not last_label[0].isalpha():
        raise BadInput("it does not end in a top-level domain")
    return name


def split_entries(text: str) -> list[str]:
    """The names and URLs in text that was typed or pasted, for `domain_in`. Comments are left out."""
    lines = (COMMENT.split(f" {line}", maxsplit=1)[0] for line in text.splitlines())
    entries = (entry for line in lines for word in line.split() for entry in _NEXT_ENTRY.split(word))
    return [bare for entry in entries if (bare := entry.strip(",;|"))]


def _host_of(text: str) -> str:
    if "//" not in text and text.lower().endswith((".in-addr.arpa", ".in-addr.arpa.")):
        return text  # a slash is part of the name here (RFC 2317)
    url = _URL.fullmatch(text)
    return url["host"] if url else text


@lru_cache(256)
def is_domain(cell: str) -> bool:
    if "." not in cell and cell.isascii():
        return False
    try:
        domain_in(cell)
    except BadInput:
        return False
    return True
