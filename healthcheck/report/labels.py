"""Choosing and grouping domains. Each function gives SQL about a row of `domains`."""

from collections import defaultdict
from collections.abc import Collection
from weakref import WeakKeyDictionary

from healthcheck.errors import BadInput
from healthcheck.report.tables.connection import EVERY, Sql, Tables, all_of, among, joined

NO_VALUE, OTHERS = "(none)", "(all others)"
Wanted = Collection[tuple[str, str]]  # labels with their values; of several for one label, any will do
_names: WeakKeyDictionary[Tables, list[str]] = WeakKeyDictionary()


async def label_names(tables: Tables) -> list[str]:
    """In the order of their list's columns."""
    if tables not in _names:
        rows = await tables.rows("SELECT map_keys(labels) FROM domains GROUP BY 1 ORDER BY min(domain)")
        _names[tables] = list(dict.fromkeys(name for (names,) in rows for name in names))
    return _names[tables]


async def _value(tables: Tables, name: str) -> Sql:
    known = await label_names(tables)
    if spellings := [Sql("labels[?]", each) for each in known if each.casefold() == name.casefold()]:
        return Sql("coalesce(?)", joined(", ", spellings))
    raise BadInput(
        f"no domain of the run has the label {name!r}; its labels are: {', '.join(known) or 'none'}"
    )


async def label(tables: Tables, name: str) -> Sql:
    """The domain's value of the label, whose name may be in any case."""
    return Sql("coalesce(?, ?)", await _value(tables, name), NO_VALUE)


async def labelled(tables: Tables, wanted: Wanted) -> Sql:
    """The condition that a domain has these labels, whatever their case."""
    values, conditions = defaultdict(set), []
    for name, value in wanted:
        values[name.casefold()].add(value.casefold())
    for name, accepted in values.items():
        own = await _value(tables, name)
        found = await tables.rows("SELECT DISTINCT ? FROM domains", own)
        conditions.append(
            among(own, [each for (each,) in found if each is not None and each.casefold() in accepted])
        )
    return all_of(*conditions)


async def largest(tables: Tables, by: Sql, where: Sql = EVERY, most: int = 50) -> Sql:
    """The value of `by` in its largest groups, and OTHERS in the rest."""
    query = "SELECT ? FROM domains WHERE ? GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT ?"
    values = [value for (value,) in await tables.rows(query, by, where, most + 1)]
    if len(values) <= most:
        return by
    return Sql("CASE WHEN ? THEN ? ELSE ? END", among(by, values[:most]), by, OTHERS)


def of_domains(condition: Sql) -> Sql:
    """The same condition, about a row of any of one run's tables."""
    return EVERY if condition is EVERY else Sql("domain IN (SELECT domain FROM domains WHERE ?)", condition)
