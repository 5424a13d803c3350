"""Domain names in packets."""

import re
from functools import lru_cache

from healthcheck.names import MAX_LABEL, MAX_NAME, ROOT, labels_of

HEADER_SIZE = 12
POINTER = 0xC0
_MAX_STEPS = 255  # 127 labels, each behind a pointer
_ODD_BYTE = re.compile(rb"[^\x21-\x7e]|[.\\]")
_ESCAPE = re.compile(rb"\\(\d{3})")

KnownNames = dict[int, str]  # the names read so far in one packet, by offset


class Unreadable(ValueError):
    """The bytes break the format."""


def label_bytes(label: str) -> bytes:
    raw = label.encode()
    return _ESCAPE.sub(lambda escape: bytes([int(escape[1])]), raw) if "\\" in label else raw


@lru_cache(4096)
def encode_name(name: str) -> bytes:
    """Uncompressed, and in the case given. Raises Unreadable for a name that DNS cannot hold."""
    wire = b""
    for label in map(label_bytes if "\\" in name else str.encode, labels_of(name)):
        if not 0 < (size := len(label)) <= MAX_LABEL or len(wire) + size > MAX_NAME:
            raise Unreadable(f"{name} is not a domain name")
        wire += size.to_bytes() + label
    return wire + b"\0"


@lru_cache(4096)
def label_text(label: bytes) -> str:
    return _ODD_BYTE.sub(lambda odd: b"\\%03d" % ord(odd[0]), label.lower()).decode()


def read_name(packet: bytes, at: int, known: KnownNames) -> tuple[str, int]:
    """The name at an offset, and the offset after it. Raises Unreadable, or IndexError past the end."""
    size = packet[at]
    if size >= POINTER and (name := known.get((size - POINTER) << 8 | packet[at + 1])):
        return name, at + 2
    if size == 0:
        return ROOT, at + 1
    starts: list[int] = []
    end, earliest = 0, at
    for _ in range(_MAX_STEPS):
        size = packet[at]
        if size == 0:
            name, end = ROOT, end or at + 1
            break
        if size <= MAX_LABEL:
            starts.append(at)
            at += size + 1
            continue
        end = end or at + 2
        at = (size - POINTER) << 8 | packet[at + 1]
        if not HEADER_SIZE <= at < earliest:
            raise Unreadable("a name points forward, or has an unknown kind of label")
        earliest = at
        if name := known.get(at):
            break
    else:
        raise Unreadable("a name never ends")
    for at in reversed(starts):
        label = label_text(packet[at + 1 : at + 1 + packet[at]])
        name = label if name is ROOT else f"{label}.{name}"
        if len(name) > MAX_NAME:
            encode_name(name)  # escapes make the text longer than the name
        known[at] = name
    return name, end
