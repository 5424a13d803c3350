"""Who runs a server, going by its name or its network."""

import functools
import re
from fnmatch import translate
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import msgspec

from healthcheck.errors import BadInput

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_NETWORK = re.compile(r"as(\d{1,10})", re.IGNORECASE)
_Name = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]*\Z")]
_Domain = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9*?\[][A-Za-z0-9*?\[\].-]*\Z")]


class _Operator(msgspec.Struct, forbid_unknown_fields=True):
    domains: list[_Domain] = []
    networks: list[int] = []


class Known(NamedTuple):
    """Operators' names by what they run."""

    domains: dict[str, str]
    patterns: list[tuple[re.Pattern[str], str]]
    networks: dict[int, str]


own_file: str | None = None  # the setting operators.file


def use_own_file(file: str | None) -> None:
    """Name the user's additions. They hold for the whole process."""
    global own_file
    if file != own_file:
        own_file = file
        known_operators.cache_clear()
        operator_of.cache_clear()


@functools.cache
def known_operators() -> Known:
    """Those that we ship and the user's, which win. Raises BadInput."""
    known = Known({}, [], {})
    for file in filter(None, [Path(__file__).with_name("operators.toml"), own_file]):
        try:
            listed = msgspec.toml.decode(Path(file).read_text("utf-8-sig"), type=dict[_Name, _Operator])
            for name, operator in listed.items():
                _add(known, name.lower(), operator)
        except (OSError, ValueError, msgspec.MsgspecError) as error:
            raise BadInput(f"cannot read the operators in {file}: {error}") from None
    return known


def _add(known: Known, name: str, operator: _Operator) -> None:
    known.networks.update(dict.fromkeys(operator.networks, name))
    for domain in [each.lower().removesuffix(".") for each in (name, *operator.domains)]:
        if set(domain) & set("*?["):
            known.patterns.insert(0, (re.compile(translate(domain)), name))
        else:
            known.domains[domain] = name


@functools.cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(only_icann=True)


@functools.lru_cache(maxsize=20_000)
def registrable_domain(name: str) -> str | None:
    """The name's ancestor that a registry hands out. A public suffix has none."""
    domain: str | None = _suffixes().privatesuffix(name)
    return domain


@functools.lru_cache(maxsize=20_000)
def operator_of(host: str) -> str:
    """The known operator of a host or of "AS64496", or else its registered domain. An address is its own."""
    if ":" in host or host.rpartition(".")[2].isdecimal():
        return host
    known = known_operators()
    if network := _NETWORK.fullmatch(host):
        return known.networks.get(int(network[1]), host.upper())
    domain = registrable_domain(host) or host
    matching = (name for pattern, name in known.patterns if pattern.match(domain))
    return known.domains.get(domain) or next(matching, domain)
