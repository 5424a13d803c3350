"""Domain names as the product holds them: lower-case A-labels, no final dot, and "." for the root.

In names read from packets, odd bytes and dots within a label are written as \\DDD.
"""

import re

from healthcheck.errors import BadInput

ROOT = "."
MAX_LABEL, MAX_NAME = 63, 253
_LABEL = r"[a-z0-9_/-]{1,63}"
_PLAIN_NAME = re.compile(rf"(?:{_LABEL}\.)*{_LABEL}")
# A name with an A-label that is no part of a URL, an address or a record.
INTERNATIONAL_NAME = r"(?<![\w./:=@-])(?=[\w.-]*xn--)(?>[\w-]+(?:\.[\w-]+)*)(?![/@])"
_OTHER_DOTS = str.maketrans("\u3002\uff0e\uff61", "...")


def normalise(text: str) -> str:
    """A name as a user wrote it, in our form. Raises BadInput with the cause."""
    if len(text) <= MAX_NAME and _PLAIN_NAME.fullmatch(text):
        return text
    name = text.strip().translate(_OTHER_DOTS)
    if name == ROOT:
        return ROOT
    if not name:
        raise BadInput("the name is empty")
    name = ".".join(_a_label(label) for label in name.removesuffix(".").split("."))
    if len(name) > MAX_NAME:
        raise BadInput(f"the name is longer than {MAX_NAME} characters")
    return name


def _a_label(label: str) -> str:
    if not label:
        raise BadInput("the name has an empty label")
    if len(label) > MAX_LABEL:
        raise BadInput(f"a label is longer than {MAX_LABEL} characters")
    if label.isascii():
        if odd := re.search(r"[^A-Za-z0-9_/-]", label):
            raise BadInput(f"{odd[0]!r} cannot be part of a domain name")
        return label.lower()
    import idna

    try:
        return idna.encode(label, uts46=True).decode()
    except UnicodeError as error:
        raise BadInput(f"{label!r} is not a valid international label: {error}") from None


def in_unicode(name: str) -> str | None:
    """An international name in its own letters. None for any other, and for a malformed one."""
    if "xn--" not in name:
        return None
    import idna

    try:
        shown = ".".join(idna.ulabel(each) if each.startswith("xn--") else each for each in name.split("."))
    except UnicodeError:
        return None
    return None if shown == name else shown


def with_unicode(text: str) -> str:
    """The text with each international name in its own letters after its A-labels, unless they are there."""

    def both(found: re.Match[str]) -> str:
        shown = in_unicode(found[0])
        return (
            f"{found[0]} ({shown})" if shown and not text.startswith(f" ({shown})", found.end()) else found[0]
        )

    return re.sub(INTERNATIONAL_NAME, both, text) if "xn--" in text else text


def parent_of(name: str) -> str:
    return name.partition(".")[2] or ROOT


def child_of(name: str, label: str) -> str:
    return label if name == ROOT else f"{label}.{name}"


def labels_of(name: str) -> list[str]:
    return [] if name == ROOT else name.split(".")


def is_within(name: str, zone: str) -> bool:
    """Whether the name is the zone's own, or lies below it."""
    return name == zone or zone == ROOT or name.endswith("." + zone)


def lineage(name: str) -> list[str]:
    """The name and each of its ancestors, ending with the root."""
    names = [name]
    while name != ROOT:
        name = parent_of(name)
        names.append(name)
    return names


def server_named(text: str) -> str:
    """A server's name or address, in the form that results have."""
    from ipaddress import ip_address

    try:
        return str(ip_address(text.strip()))
    except ValueError:
        return normalise(text)
