"""Every test case. The runner, `check --list`, the docs and the reports all read it from here."""

import importlib
import pkgutil
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from healthcheck.engine import checks
from healthcheck.engine.checks.tags import Observations, Tags
from healthcheck.engine.dns.facts.zone import Fact
from healthcheck.errors import BadInput

DIG_SOA = "dig @{address} {domain} SOA +norecurse +noedns"
DNS_AREAS = "basic address connectivity consistency delegation dnssec nameserver syntax zone".split()
AREAS = DNS_AREAS + "mail smtp web tls page".split()

Judge = TypeVar("Judge", bound=Callable[..., Observations])


class Inapplicable(Exception):
    """Raised by a check or a fact when the domain has nothing of the kind that it judges."""


class Case(NamedTuple):
    id: str
    area: str
    judge: Callable[..., Observations]
    tags: type[Tags]
    needs: tuple[Fact[Any], ...]
    when: Fact[Any] | None
    hosting: bool
    collector: str
    cites: str
    reproduce: str

    @property
    def summary(self) -> str:
        return " ".join((self.judge.__doc__ or "").split("\n\n")[0].split())


_CASES: dict[str, Case] = {}


def check(
    case_id: str,
    tags: type[Tags],
    *,
    cites: str,
    needs: Sequence[Fact[Any]] = (),
    when: Fact[Any] | None = None,
    hosting: bool = False,
    reproduce: str = DIG_SOA,
) -> Callable[[Judge], Judge]:
    """Register a test case. Its docstring says what holds for a healthy domain, and its folder is its area.

    A DNS case is called with the facts in `needs`, which are fetched only if the fact `when` is true or the
    case is asked for by name. A case in the folder of another collector is called with the Result.

    With `hosting`, it judges nothing but the name servers, and domains on the same ones share its verdict.
    """

    def register(judge: Judge) -> Judge:
        area = judge.__module__.split(".")[3]
        collector = "dnscheck" if area in DNS_AREAS else area
        _CASES[case_id] = Case(
            case_id, area, judge, tags, tuple(needs), when, hosting, collector, cites, reproduce
        )
        return judge

    return register


@cache
def cases_in(area: str) -> list[Case]:
    package = f"{checks.__name__}.{area}"
    for module in pkgutil.iter_modules([f"{checks.__path__[0]}/{area}"]):
        importlib.import_module(f"{package}.{module.name}")
    return sorted((case for case in _CASES.values() if case.area == area), key=lambda case: case.id)


def all_cases() -> list[Case]:
    return [case for area in AREAS for case in cases_in(area)]


def select(words: Iterable[str], where: str) -> list[Case]:
    """The cases that the words name, each word being a case or an area."""
    chosen: set[str] = set()
    for word in words:
        named = [case.id for case in all_cases() if word.lower() in (case.id, case.area)]
        if not named:
            raise BadInput(f"{where}: no test case or area is called {word}; see `healthcheck check --list`")
        chosen.update(named)
    return [case for case in all_cases() if case.id in chosen]
