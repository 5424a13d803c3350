"""A letter for each recipient: what is broken, what is a reminder, and what has been fixed."""

import functools
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from email.headerregistry import Address
from importlib.resources import files
from textwrap import shorten
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined, TemplateError

from healthcheck.errors import BadInput
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.cause import Party, split_server
from healthcheck.model.finding import Level
from healthcheck.model.result import Result
from healthcheck.report.followup.ledger import Ledger
from healthcheck.report.followup.message import compose
from healthcheck.report.followup.recipients import AddressBook, Audience
from healthcheck.report.followup.selection import Selection, waived
from healthcheck.report.render.escaping import printable
from healthcheck.report.render.words import plural, some_of
from healthcheck.report.tables.connection import relation
from healthcheck.store import Store

TEMPLATE = files(__package__) / "letter.txt"
MAX_EVIDENCE = 200  # characters
COLUMNS = "domain", "cause", "level", "problem", "operator", "servers", "seen_since", "note", "remedy"

_ITEMS = """
CREATE TABLE items AS
WITH chosen AS (
    SELECT ? AS recipient, ? AS waived, ledger.*, impact_dns, impact_mail, impact_web
    FROM ledger JOIN domains USING (domain) WHERE fixed IS NULL AND last_run >= ? AND seen_in >= ? AND ?
),
reminders AS (
    SELECT recipient, domain, cause, min(sent) AS told FROM told JOIN ledger USING (domain, cause)
    WHERE testrun >= since_run GROUP BY ALL
)
SELECT recipient, waived, domain, cause, max(severity(level)) AS severity, arg_min(level, rank) AS level,
    arg_min(party, rank) AS party, arg_min(operator, rank) AS operator,
    coalesce(string_agg(nullif(array_to_string(servers, ' '), ''), ' '), '') AS servers,
    min(since) AS since, min(last_seen) AS last_seen, min(last_run) AS last_run, min(seen_in) AS seen_in,
    bool_or(returned) AS returned, min(told) AS told,
    min(CASE WHEN severity(level) < severity('ERROR') THEN NULL WHEN impact_dns = 'down' THEN 'dns'
        WHEN impact_mail = 'down' AND party != 'web' THEN 'mail'
        WHEN impact_web = 'down' AND party != 'mail' THEN 'web' END) AS down
FROM chosen LEFT JOIN reminders USING (recipient, domain, cause) GROUP BY recipient, waived, domain, cause"""

# Each level weighs ten times the one below. The domains are listed if the recipient runs the DNS of them all.
_RANKING = """
SELECT recipient, if(bool_and(party IN ('server', 'zone')), list(domain), NULL) FROM items
WHERE recipient IS NOT NULL AND NOT waived GROUP BY recipient ORDER BY sum(10 ** severity) DESC, recipient"""

# What a recipient was told of, and that was found fixed after the last letter to them.
_THANKS = """
SELECT recipient, cause, list(DISTINCT domain ORDER BY domain)
FROM told JOIN (FROM ledger WHERE fixed IS NOT NULL AND ?) USING (domain, cause)
JOIN (SELECT recipient, max(testrun) AS last_letter FROM notices GROUP BY recipient) USING (recipient)
WHERE testrun >= since_run AND fixed_run > last_letter
GROUP BY recipient, cause ORDER BY recipient, count(*) DESC, cause"""


class _Fixed(NamedTuple):
    id: str
    title: str
    domains: list[str]


class _Item(NamedTuple):
    domain: str
    cause: str
    level: Level
    party: Party
    operator: str
    servers: str
    since: float
    last_seen: float
    last_run: int
    seen_in: int
    returned: bool
    told: float | None
    down: str | None

    @property
    def note(self) -> str:
        if self.told is not None:
            return "reminder"
        return "returned" if self.returned else "seen only once" if self.seen_in == 1 else ""


@dataclass
class Outcome:
    """How many letters there are, and what they left out."""

    written: int = 0
    waived: int = 0  # a cause counts once for each domain
    nobodys: int = 0
    beyond_top: int = 0  # recipients
    no_address: list[str] = field(default_factory=list)
    several_addresses: list[str] = field(default_factory=list)


class Wording:
    """The template, with the values that all letters share."""

    def __init__(
        self, template: str | None, sender: Address, contact: str | None, now: float, due: float
    ) -> None:
        environment = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        environment.filters.update(plural=plural, date=_in_full)
        environment.globals.update(some_of=some_of)
        self.sender, self.now = sender, now
        self._shared = {"sender": sender.display_name or sender.domain, "contact": contact, "due": due}
        try:
            self._template = environment.from_string(TEMPLATE.read_text() if template is None else template)
        except TemplateError as error:
            raise BadInput(f"the template, line {getattr(error, 'lineno', 1)}: {error}") from None

    def text(self, **values: object) -> str:
        try:
            return self._template.render(self._shared | values)
        except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise BadInput(f"the template cannot be filled in: {error}") from None


class Letters:
    def __init__(self, store: Store, catalogue: Catalogue, ledger: Ledger, audience: Audience) -> None:
        self._store, self._catalogue, self._ledger, self._audience = store, catalogue, ledger, audience
        self.outcome = Outcome()

    async def write(
        self, selection: Selection, wording: Wording, top: int | None
    ) -> AsyncIterator[tuple[str, bytes]]:
        """Each recipient with their message, the worst first. Mere thanks come last."""
        ledger, tables, outcome = self._ledger, self._ledger.tables, self.outcome
        condition = await selection.condition(tables)
        chosen = ledger.run.testrun, selection.seen_in, condition
        await tables.rows(_ITEMS, await self._audience.recipient(tables), waived(ledger.waivers), *chosen)
        query = (
            "SELECT count(*) FILTER (waived), count(*) FILTER (NOT waived AND recipient IS NULL) FROM items"
        )
        [(outcome.waived, outcome.nobodys)] = await tables.rows(query)
        book = AddressBook(self._audience)
        await book.load(tables)
        thanks: defaultdict[str, list[_Fixed]] = defaultdict(list)
        for recipient, cause, domains in await tables.rows(_THANKS, condition):
            thanks[recipient].append(_Fixed(cause, printable(self._catalogue.kind(cause).title), domains))

        ranking: dict[str, list[str] | None] = dict(await tables.rows(_RANKING))
        addresses = {}
        for recipient in dict.fromkeys([*ranking, *thanks]):
            if address := book.address(recipient, ranking.get(recipient) or ()):
                addresses[recipient] = address
            elif recipient in ranking:
                outcome.no_address.append(recipient)
        recipients = list(addresses)[:top]
        outcome.written, outcome.beyond_top = len(recipients), len(addresses) - len(recipients)
        outcome.several_addresses = list(filter(book.has_several, recipients))
        async for recipient, items in self._items(recipients):
            text = wording.text(**await self._values(recipient, items), **_thanking(thanks[recipient]))
            rows = self._rows(items) if items else ()
            yield (
                recipient,
                compose(
                    ledger.last, wording.sender, recipient, addresses[recipient], text, rows, wording.now
                ),
            )

    async def _items(self, recipients: list[str]) -> AsyncIterator[tuple[str, list[_Item]]]:
        """Of one recipient at a time."""
        query = f"""SELECT place, {", ".join(_Item._fields)} FROM ? LEFT JOIN (FROM items WHERE NOT waived)
            USING (recipient) ORDER BY place, severity DESC, cause, domain"""
        current, items = 0, list[_Item]()
        places = relation(enumerate(recipients), place="INTEGER", recipient="VARCHAR")
        async for rows in self._ledger.tables.pages(query, places):
            for row in rows:
                if row[0] != current:
                    yield recipients[current], items
                    current, items = row[0], []
                if row[1]:
                    items.append(_Item._make(row[1:]))
        if recipients:
            yield recipients[current], items

    async def _values(self, recipient: str, items: list[_Item]) -> dict[str, object]:
        kinds: defaultdict[str, list[_Item]] = defaultdict(list)
        for item in items:
            kinds[item.cause].append(item)
        worst_first = sorted(kinds.values(), key=lambda own: (-Level(own[0].level).rank, -len(own)))
        examples = {}
        for number in {own[0].last_run for own in worst_first}:
            domains = {own[0].domain for own in worst_first if own[0].last_run == number}
            found = await self._store.results.get_many(number, domains)
            examples.update({(number, domain): result for domain, result in found.items()})
        down = {item.domain: item.down for item in items if item.down}
        return {
            "recipient": printable(recipient),
            "by": printable(self._audience.by or ""),
            "checked": max((item.last_seen for item in items), default=self._ledger.last.queued_at),
            "domains": len({item.domain for item in items}),
            "down": {
                each: sorted(name for name in down if down[name] == each) for each in ("dns", "mail", "web")
            },
            "reminder": any(item.told is not None for item in items),
            "causes": [
                self._cause(own, examples.get((own[0].last_run, own[0].domain))) for own in worst_first
            ],
        }

    def _cause(self, items: list[_Item], example: Result | None) -> dict[str, object]:
        first, catalogue = items[0], self._catalogue
        kind = catalogue.kind(first.cause)
        remedy, command, evidence = kind.remedy, "", ""
        for cause in (example and example.causes) or ():
            if example and (cause.id, cause.operator) == (first.cause, first.operator):
                command = catalogue.command(cause, example)
                evidence = catalogue.sentence(cause.among(list(example.findings()))[0])
                if len(items) == 1:  # another domain may need another of the kind's remedies
                    remedy = catalogue.remedy(cause, example)
        notes = Counter(item.note for item in items)
        servers = {split_server(server)[0] for item in items for server in item.servers.split()}
        return {
            "id": first.cause,
            "title": printable(kind.title),
            "level": first.level,
            "party": first.party,
            "consequence": kind.consequence,
            "evidence": shorten(printable(evidence), MAX_EVIDENCE, placeholder=" ..."),
            "remedy": remedy,
            "command": printable(command),
            "domains": [item.domain for item in items],
            "operators": [
                printable(name) for name, _ in Counter(item.operator for item in items).most_common()
            ],
            "servers": sorted(map(printable, servers)) if first.party in (Party.SERVER, Party.MAIL) else [],
            "since": min(item.since for item in items),
            "told": min((item.told for item in items if item.told is not None), default=None),
            "reminded": notes["reminder"],
            "returned": notes["returned"],
            "seen_once": sum(item.seen_in == 1 for item in items),
        }

    def _rows(self, items: list[_Item]) -> Iterator[Sequence[object]]:
        yield COLUMNS
        for each in items:
            kind = self._catalogue.kind(each.cause)
            what = each.domain, each.cause, each.level, kind.title, each.operator, each.servers
            yield *what, _day(each.since).isoformat(), each.note, kind.remedy


def _thanking(fixed: list[_Fixed]) -> dict[str, object]:
    return {"fixed": fixed, "fixed_domains": len({domain for each in fixed for domain in each.domains})}


@functools.lru_cache(maxsize=1000)
def _day(seconds: float) -> date:
    return datetime.fromtimestamp(seconds, UTC).date()


def _in_full(seconds: float) -> str:
    return f"{_day(seconds).day} {_day(seconds):%B %Y}"
