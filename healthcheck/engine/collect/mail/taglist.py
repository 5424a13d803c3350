"""The `name=value; name=value` syntax of DKIM, DMARC, MTA-STS and TLS-RPT records."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from healthcheck.model.mail import Policy
from healthcheck.model.mail_reasons import RecordReason

BLANKS = " \t\r\n"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_URI = re.compile(r"mailto:[^@]+@[^@.]+\.[^@]+|(?!mailto:)[a-z][a-z0-9+.-]*:.+", re.IGNORECASE)
_REPORT_HOST = re.compile(r"(?:mailto:[^@]+@|https://)([a-z0-9_-]+(?:\.[a-z0-9_-]+)+)\.?(?:[!?/:].*)?")
_URI_CHARACTERS = re.compile(r"[A-Za-z0-9._~:/?#\[\]@!$&'()*+=%-]{1,2000}")


class TagList(NamedTuple):
    tags: dict[str, str]  # the first value of each
    repeated: dict[str, str]  # the last value of those that have several
    malformed: list[str]


def parse_tags(text: str) -> TagList:
    found = TagList({}, {}, [])
    for part in text.split(";"):
        name, equals, value = (piece.strip(BLANKS) for piece in part.partition("="))
        if equals and _NAME.fullmatch(name):
            if name in found.tags:
                found.repeated[name] = value
            found.tags.setdefault(name, value)
        elif name or equals:
            found.malformed.append(part.strip(BLANKS))
    return found


def uris_in(value: str) -> list[str | None]:
    """The URIs between commas, with None for each that is none."""
    uris = [uri.strip(BLANKS) for uri in value.split(",")]
    return [uri if _URI_CHARACTERS.fullmatch(uri) and _URI.fullmatch(uri) else None for uri in uris]


def report_hosts(record: str | None, names: tuple[str, ...], schemes: tuple[str, ...]) -> list[str]:
    """The hosts of the report addresses in some of a record's tags."""
    if not record:
        return []
    tags = parse_tags(record.lower()).tags
    uris = [
        unquote(uri)
        for name in names
        for uri in uris_in(tags.get(name, ""))
        if uri and uri.startswith(schemes)
    ]
    return list({address[1]: None for address in map(_REPORT_HOST.fullmatch, uris) if address})


def announced(published: list[str], version: str) -> tuple[Policy, dict[str, str]]:
    """The one record that starts with the version, and its tags."""
    found = [text for text in published if text.partition(";")[0].rstrip(BLANKS) == version]
    if not found:
        return Policy("absent"), {}
    if len(found) > 1:
        return Policy("invalid", found[0], RecordReason.SEVERAL(count=len(found))), {}
    tags, _, malformed = parse_tags(found[0])
    if malformed:
        return Policy("invalid", found[0], RecordReason.NOT_A_TAG(text=malformed[0][:80])), {}
    return Policy("valid", found[0]), tags
