"""Every test case. The runner, `check --list`, the docs and the reports all read it from here."""

import importlib
import pkgutil
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

from healthcheck.engine import checks
from healthcheck.engine.checks.tags import Observations, Tags
from healthcheck.engine.dns.facts.zone import Fact, Zone
from healthcheck.errors import BadInput
from healthcheck.model.result import DNS, SECTIONS, Result

ENTRY_POINTS = "healthcheck.checks"
DIG_SOA = "dig @{address} {domain} SOA +norecurse +noedns"
DNS_AREAS = "basic address connectivity consistency delegation dnssec nameserver syntax zone".split()
AREAS = DNS_AREAS + "mail smtp web tls page".split()

Judge = TypeVar("Judge", bound=Callable[..., Observations])


class Inapplicable(Exception):
    """Raised by a check or a fact when the domain has nothing of the kind that it judges."""


async def collected(zone: Zone) -> Result:
    """Among a check's `needs`, the result once the collector of its area has filled in its section."""
    raise NotImplementedError("the runner supplies this value, and only to checks")


class Case(NamedTuple):
    """A registered test case. `check` describes the fields."""

    id: str
    area: str
    version: int
    judge: Callable[..., Observations]
    tags: type[Tags]
    needs: tuple[Fact[Any], ...]
    when: Fact[Any] | None
    hosting: bool
    cites: str
    reproduce: str

    @property
    def collector(self) -> str:
        return DNS if self.area in DNS_AREAS else self.area

    @property
    def summary(self) -> str:
        return " ".join((self.judge.__doc__ or "").split("\n\n")[0].split())


_CASES: dict[str, Case] = {}


def check(
    case_id: str,
    tags: type[Tags],
    *,
    area: str,
    version: int,
    cites: str,
    needs: Sequence[Fact[Any]],
    when: Fact[Any] | None = None,
    hosting: bool = False,
    reproduce: str = DIG_SOA,
) -> Callable[[Judge], Judge]:
    """Register a test case. Its docstring says what holds for a healthy domain.

    The case is called with the facts in `needs`, which are fetched only if the fact `when` is true or the
    case is asked for by name. Raise its `version` whenever it may judge an unchanged domain differently.
    With `hosting`, it judges nothing but the name servers, and domains on the same ones share its verdict.
    """

    def register(judge: Judge) -> Judge:
        case = Case(case_id, area, version, judge, tags, tuple(needs), when, hosting, cites, reproduce)
        _refuse_invalid(case)
        _CASES[case_id] = case
        return judge

    return register


def _refuse_invalid(case: Case) -> None:
    subject = f"the test case {case.id} in {case.judge.__module__}"
    if other := _CASES.get(case.id):
        raise BadInput(f"{subject} repeats the id of one in {other.judge.__module__}")
    if not re.fullmatch(r"[a-z0-9-]+", case.id) or case.id in (*AREAS, *SECTIONS):
        raise BadInput(f"{subject} needs an id of a-z, 0-9 and hyphens that no area or collector has")
    if case.area not in AREAS:
        raise BadInput(f"{subject} has the area {case.area}, which is none of {', '.join(AREAS)}")


@cache
def _load() -> list[Case]:
    """Import our own checks, and then the modules that installed packages name as entry points."""
    from importlib.metadata import entry_points

    for area in AREAS:
        for module in pkgutil.iter_modules([f"{checks.__path__[0]}/{area}"]):
            importlib.import_module(f"{checks.__name__}.{area}.{module.name}")
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            entry.load()
        except Exception as error:
            package = entry.dist.name if entry.dist else entry.name
            raise BadInput(f"the checks of the package {package} cannot be loaded: {error}") from error
    return sorted(_CASES.values(), key=lambda case: case.id)


def cases_in(area: str) -> list[Case]:
    return [case for case in _load() if case.area == area]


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
