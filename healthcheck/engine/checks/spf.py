"""The syntax of an SPF record (RFC 7208 §12), for zone11 and the `mail` collector."""

import re
from functools import lru_cache
from ipaddress import IPv6Address
from typing import NamedTuple

from healthcheck.model.mail_reasons import SpfReason

LONGEST_KEPT = 512  # longer records are parsed each time, so that the cache stays small

_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_LENGTH4 = r"(?:3[0-2]|[12]?[0-9])"
_LENGTH6 = r"(?:12[0-8]|1[01][0-9]|[1-9]?[0-9])"
_MACRO = r"%(?:\{[slodiphv](?:0*+[1-9][0-9]*+)?r?[-.+,/_=]*+\}|[%_-])"
_MACRO_STRING = re.compile(rf"(?:[!-$&-~]++|{_MACRO})*")
_FINAL_MACRO = re.compile(rf"(?:[!-$&-~]*+{_MACRO})+")
_TOP_LABEL = re.compile(r"(?![0-9]*+$)[a-z0-9][a-z0-9-]*+(?<!-)")
_TERM = re.compile(r"([-+?~]?)([a-z][a-z0-9_.-]*+)(.*)", re.DOTALL)
_IP4 = re.compile(rf":{_OCTET}(?:\.{_OCTET}){{3}}(?:/({_LENGTH4}))?")
_IP6 = re.compile(rf":([0-9a-f:.]{{2,45}})(?:/({_LENGTH6}))?")
_LENGTHS = re.compile(rf"(?:/{_LENGTH4}(?://{_LENGTH6})?|//{_LENGTH6})\Z")


class Mechanism(NamedTuple):
    qualifier: str  # + - ~ or ?
    name: str
    target: str | None = None  # a domain, which may hold macros
    everyone: bool = False  # whether it matches any address, as `all` and `ip4:0.0.0.0/0` do


class Spf(NamedTuple):
    """A parsed SPF record. With an `error`, the rest is empty."""

    mechanisms: tuple[Mechanism, ...] = ()
    redirect: str | None = None
    error: str | None = None

    @property
    def is_null(self) -> bool:
        """Whether the record says that the domain sends no mail: `v=spf1 -all`."""
        return self.mechanisms == (Mechanism("-", "all", None, True),)


def is_spf(text: str) -> bool:
    """Whether a TXT record, with its strings joined, claims to be an SPF policy."""
    return text[:7].lower() in ("v=spf1", "v=spf1 ")


def parse_spf(text: str) -> Spf:
    """Parse a record that `is_spf`. Raises nothing."""
    return _parse_kept(text) if len(text) <= LONGEST_KEPT else _parse(text)


def _parse(text: str) -> Spf:
    if not text.isascii():
        return Spf(error=SpfReason.NOT_ASCII)
    mechanisms: list[Mechanism] = []
    modifiers: dict[str, str] = {}
    for term in filter(None, text[6:].lower().split(" ")):
        parts = _TERM.fullmatch(term)
        qualifier, name, rest = parts.groups() if parts else ("", "", "")
        if rest.startswith("=") and not qualifier:
            if name in modifiers:
                return Spf(error=SpfReason.REPEATED(modifier=name))
            if name in ("redirect", "exp"):
                modifiers[name] = rest[1:]
            if _is_domain(rest[1:]) if name in modifiers else _MACRO_STRING.fullmatch(rest, 1):
                continue
        elif mechanism := _mechanism(qualifier or "+", name, rest):
            mechanisms.append(mechanism)
            continue
        return Spf(error=SpfReason.BAD_TERM(term=term[:80]))
    return Spf(tuple(mechanisms), modifiers.get("redirect"))


_parse_kept = lru_cache(maxsize=2048)(_parse)


def _mechanism(qualifier: str, name: str, rest: str) -> Mechanism | None:
    if name == "ip4" and (network := _IP4.fullmatch(rest)):
        return Mechanism(qualifier, name, everyone=network[1] == "0")
    if name == "ip6" and (network := _IP6.fullmatch(rest)) and _is_ipv6(network[1]):
        return Mechanism(qualifier, name, everyone=network[2] == "0")
    if name in ("a", "mx"):
        rest = _LENGTHS.sub("", rest)
    if not rest and name in ("all", "a", "mx", "ptr"):
        return Mechanism(qualifier, name, everyone=name == "all")
    if name in ("include", "a", "mx", "ptr", "exists") and rest.startswith(":") and _is_domain(rest[1:]):
        return Mechanism(qualifier, name, rest[1:])
    return None


def _is_domain(text: str) -> bool:
    if not _MACRO_STRING.fullmatch(text):
        return False
    _, dot, top = text.removesuffix(".").rpartition(".")
    return bool((dot and _TOP_LABEL.fullmatch(top)) or _FINAL_MACRO.fullmatch(text))


def _is_ipv6(text: str) -> bool:
    try:
        IPv6Address(text)
    except ValueError:
        return False
    return True
