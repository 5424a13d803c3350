"""Master files (RFC 1035 §5), CZDS files and dig's output, read only as far as an import needs.

dnspython's reader parses every record in full, signatures too, which is far too slow for a TLD.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import dns.rdatatype

from healthcheck.errors import BadInput
from healthcheck.names import ROOT

MAX_RECORD = 300_000  # 65,535 bytes of data, each written as \DDD
# WINS and WINSR are the types that Windows DNS adds.
_TYPES = {dns.rdatatype.to_text(known) for known in dns.rdatatype.RdataType} - {"ANY"} | {"WINS", "WINSR"}
# Windows DNS writes [AGE:n] before the TTL of a dynamic record.
_BEFORE_TYPE = re.compile(r"[0-9][0-9smhdw]*|IN|CH|HS|ANY|CLASS[0-9]+|\[AG(?:E|ING):[0-9]+\]", re.IGNORECASE)
_NUMBERED_TYPES = {"TYPE2": "NS", "TYPE6": "SOA"}
_FIELDS_NEEDED = {"NS": 1, "SOA": 7, "TXT": 1}
_NEXT_NAME_AT = {"NSEC": 1, "NSEC3": 5}  # fields after the type
_TOKEN = re.compile(r'"(?:\\.|[^"\\])*+"|(?:\\.|[^\s"();\\])++|;.*|\S')
_TRANSFER_BANNER = re.compile(r"; <<>> DiG |;; AXFR for ")


class Record(NamedTuple):
    owner: str
    """In full, and with no final dot."""
    type: str
    data: str


class MasterFile:
    """Iterate to get the NS, SOA and TXT records."""

    def __init__(self, name: str, lines: Iterable[str], origin: str | None = None) -> None:
        self._name, self._lines, self._origin = name, lines, origin
        self._line = 0
        self.should_close = False
        """dig's output and CZDS files repeat the SOA record at their end."""
        self.is_closed = False
        self._loose_links = 0  # the hashes of owners and of next names, which cancel out in a ring

    @property
    def has_broken_chain(self) -> bool:
        """Whether its NSEC or NSEC3 records fail to form a ring, as those of a whole signed zone do."""
        return bool(self._loose_links)

    def __iter__(self) -> Iterator[Record]:
        owner, origin, has_soa = "", self._origin, False
        for text, fields in self._entries():
            if text[0] == "$":
                self._obey(fields)
                continue
            at = 0
            if not text[0].isspace():
                owner, origin, at = fields[0], self._origin, 1
            at, kind = self._find_type(fields, at)
            if kind != "TSIG":  # dig prints the transfer's signatures among the records
                self.is_closed = False
            if kind in _NEXT_NAME_AT and (link := fields[at + _NEXT_NAME_AT[kind] :]):
                self._loose_links += _first_label(owner, origin) - _first_label(link[0], self._origin)
            if kind not in _FIELDS_NEEDED:
                continue
            data = fields[at + 1 :]
            if len(data) < _FIELDS_NEEDED[kind] and data[:1] != [r"\#"]:
                raise self._error(f"the {kind} record is cut short")
            name = self._in_full(owner, origin)
            if kind == "SOA":
                self.should_close |= "\tin\tsoa\t" in text
                self.is_closed, has_soa = has_soa, True
                self._origin = origin = self._origin or name
            yield Record(name, kind, " ".join(data))

    def _entries(self) -> Iterator[tuple[str, list[str]]]:
        """The first line of each entry, and the fields of all its lines."""
        entry: list[str] = []
        first, size, depth, opened_at = "", 0, 0, 0
        for text in self._lines:
            self._line += 1
            if not (depth or "(" in text or ";" in text or '"' in text or ")" in text or "\\" in text):
                if fields := text.split():
                    yield text, fields
                continue
            if not depth:
                first, entry, size, opened_at = text, [], 0, self._line
                self.should_close |= text[0] == ";" and bool(_TRANSFER_BANNER.match(text))
            fields = self._tokens(text)
            if "(" in fields or ")" in fields:
                depth += fields.count("(") - fields.count(")")
                fields = [field for field in fields if field not in ("(", ")")]
            entry += fields
            size += len(text)
            if depth < 0:
                raise self._error("a parenthesis is closed that was not opened")
            if size > MAX_RECORD:
                break
            if entry and not depth:
                yield first, entry
        if depth or size > MAX_RECORD:
            self._line = opened_at
            raise self._error("the record that starts here does not end")

    def _tokens(self, text: str) -> list[str]:
        if '"' not in text and "\\" not in text:
            return text.partition(";")[0].replace("(", " ( ").replace(")", " ) ").split()
        tokens = []
        for match in _TOKEN.finditer(text):
            if match[0] == '"':
                raise self._error("a quotation mark is not closed")
            if match[0][0] != ";":
                tokens.append(match[0])
        return tokens

    def _find_type(self, fields: list[str], start: int) -> tuple[int, str]:
        if len(fields) > start + 3:  # most records have a TTL, the class and a known type
            ttl, klass, kind = fields[start : start + 3]
            if ttl.isdigit() and klass in ("IN", "in") and (kind := kind.upper()) in _TYPES:
                return start + 2, kind
        for at in range(start, min(start + 4, len(fields))):
            kind = fields[at].upper()
            if kind in _TYPES or re.fullmatch(r"TYPE[0-9]+", kind):
                return at, _NUMBERED_TYPES.get(kind, kind)
            if not _BEFORE_TYPE.fullmatch(kind):
                # The class marks a record of a type newer than our list, not just any line of text.
                if at > start and fields[at - 1].upper() == "IN" and at + 1 < len(fields):
                    return at, kind
                break
        raise self._error(f"{' '.join(fields)[:60]!r} is not a DNS record")

    def _obey(self, fields: list[str]) -> None:
        directive = fields[0].upper()
        if directive == "$ORIGIN" and len(fields) == 2:
            self._origin = self._in_full(fields[1], self._origin)
        elif directive in ("$INCLUDE", "$GENERATE"):
            raise self._error(
                f"{directive} is not followed. Flatten the zone first, as named-compilezone does"
            )
        elif directive not in ("$TTL", "$DATE"):
            raise self._error(f"{' '.join(fields)[:60]!r} is not a known directive")

    def _in_full(self, name: str, origin: str | None) -> str:
        if not name:
            raise self._error("the first record has no name")
        if name[-1] == ".":
            return name[:-1] or ROOT
        if origin is None:
            raise self._error(
                f"{name[:60]!r} is relative, and no $ORIGIN is set. Name the zone with --origin"
            )
        if name == "@":
            return origin
        if len(name) + len(origin) > 1024:
            raise self._error("the name is too long")
        return name if origin == ROOT else f"{name}.{origin}"

    def _error(self, problem: str) -> BadInput:
        return BadInput(f"{self._name}, line {self._line}: {problem}")


def _first_label(name: str, origin: str | None) -> int:
    """A hash of the name's first label, which is all that an NSEC3 record has of the next name."""
    return hash(((origin or "") if name == "@" else name).partition(".")[0].lower())
