"""A letter for each recipient: what is broken, what is a reminder, and what has been fixed."""

from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.headerregistry import Address
from importlib.resources import files
from itertools import groupby
from operator import itemgetter
from textwrap import shorten
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined, TemplateError

from healthcheck.errors import BadInput
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.cause import Party
from healthcheck.model.finding import Level
from healthcheck.model.result import Result
from healthcheck.report.followup.ledger import Ledger, day_of
from healthcheck.report.followup.message import compose
from healthcheck.report.followup.recipients import AddressBook, Audience
from healthcheck.report.followup.selection import Selection, waived
from healthcheck.report.render.escaping import csv_of, printable
from healthcheck.report.render.words import plural, some_of
from healthcheck.report.tables.connection import Row, among, relation
from healthcheck.report.tables.csv_lines import csv_from, line_of
from healthcheck.store import Store

TEMPLATE = files(__package__) / "letter.txt"
MAX_EVIDENCE = 200  # characters
COLUMNS = "domain", "cause", "level", "problem", "operator", "servers", "seen_since", "note", "remedy"

# A row for each recipient, domain and cause. The run's impact is out of date where a recheck found a fix.
_ITEMS = """
CREATE TABLE items AS
WITH owners AS (
    SELECT domain, ? AS label, impact_dns = 'down' AS no_dns, impact_mail = 'down' AS no_mail,
        impact_web = 'down' AS no_web,
        domain IN (SELECT domain FROM ledger WHERE fixed_run > testrun) AS mended
    FROM domains
),
chosen AS NOT MATERIALIZED (
    SELECT ? AS recipient, ? AS waived, domain, cause, severity(level) AS severity, level, party, operator,
        coalesce(array_to_string(servers, ' '), '') AS servers,
        CASE WHEN mended OR severity < severity('ERROR') THEN NULL WHEN no_dns THEN 'dns'
            WHEN no_mail AND party IN ('mail', 'zone') THEN 'mail'
            WHEN no_web AND party = 'web' THEN 'web' END AS down,
        since, last_seen, last_run, seen_in, returned, rank, rows
    FROM ledger JOIN owners USING (domain) WHERE fixed IS NULL AND last_run >= ? AND seen_in >= ? AND ?
),
merged AS ( -- grouping is slow, and nearly all entries have one row
    SELECT * EXCLUDE (rank, rows) FROM chosen WHERE rows = 1
    UNION ALL
    SELECT recipient, waived, domain, cause, max(severity), arg_min(level, rank), arg_min(party, rank),
        arg_min(operator, rank), coalesce(string_agg(nullif(servers, ''), ' '), ''), min(down),
        min(since), min(last_seen), min(last_run), min(seen_in), bool_or(returned)
    FROM chosen WHERE rows > 1 GROUP BY recipient, waived, domain, cause
),
reminders AS (
    SELECT recipient, domain, cause, min(sent) AS told FROM told JOIN ledger USING (domain, cause)
    WHERE testrun >= since_run GROUP BY ALL
)
FROM merged LEFT JOIN reminders USING (recipient, domain, cause)"""

# A letter's paragraph: one recipient's domains with one cause.
_KINDS = """
CREATE TABLE kinds AS
WITH own AS (FROM items WHERE NOT waived AND ?),
operators AS (
    SELECT recipient, cause, list(operator ORDER BY domains DESC, operator) AS operators
    FROM (SELECT recipient, cause, operator, count(*) AS domains FROM own GROUP BY ALL) GROUP BY ALL
),
servers AS (
    SELECT recipient, cause, list_sort(list(DISTINCT split_part(server, '/', 1))) AS servers FROM (
        SELECT recipient, cause, unnest(string_split(servers, ' ')) AS server
        FROM (SELECT DISTINCT recipient, cause, servers FROM own
            WHERE party IN ('server', 'mail') AND servers <> '')
    ) GROUP BY ALL
)
SELECT * REPLACE (coalesce(servers, []) AS servers) FROM (
    SELECT recipient, cause, max(severity) AS severity, count(*) AS size, arg_max(level, severity) AS level,
        min(domain) AS example, arg_min(party, domain) AS party, arg_min(operator, domain) AS operator,
        arg_min(last_run, domain) AS last_run, min(since) AS since, max(last_seen) AS last_seen,
        min(told) AS told, count(told) AS reminded, count(*) FILTER (returned AND told IS NULL) AS returned,
        count(*) FILTER (seen_in = 1) AS seen_once
    FROM own GROUP BY recipient, cause
) JOIN operators USING (recipient, cause) LEFT JOIN servers USING (recipient, cause)"""

# The attachments. A remedy stands in its cause's first row alone, or it would be most of a large one.
_LINES = f"""
SELECT place, cause, domain, down, ? FROM (
    SELECT place, kinds.severity, size, items.* EXCLUDE (severity), problem,
        {day_of("items.since")} AS seen_since,
        CASE WHEN items.told IS NOT NULL THEN 'reminder' WHEN items.returned THEN 'returned'
            WHEN seen_in = 1 THEN 'seen only once' END AS note,
        if(domain = example, remedy, '') AS remedy
    FROM items JOIN kinds USING (recipient, cause) JOIN ? USING (recipient) JOIN ? USING (cause)
    WHERE NOT waived
) ORDER BY place, severity DESC, size DESC, cause, domain"""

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


class _Kind(NamedTuple):
    """A row of `kinds`."""

    recipient: str
    cause: str
    level: Level
    party: Party
    example: str
    operator: str  # of the example
    last_run: int  # likewise
    operators: list[str]
    servers: list[str]
    since: float
    last_seen: float
    told: float | None
    reminded: int
    returned: int
    seen_once: int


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
        whose = await self._audience.label(tables), self._audience.recipient()
        await tables.rows(_ITEMS, *whose, waived(ledger.waivers), *chosen)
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
        await tables.rows(_KINDS, among("recipient", recipients))
        kinds: defaultdict[str, dict[str, _Kind]] = defaultdict(dict)
        for kind in map(_Kind._make, await tables.rows(f"SELECT {', '.join(_Kind._fields)} FROM kinds")):
            kinds[kind.recipient][kind.cause] = kind
        async for recipient, lines in self._lines(
            recipients, {cause for own in kinds.values() for cause in own}
        ):
            values = await self._values(recipient, kinds[recipient], lines)
            text = wording.text(**values, **_thanking(thanks[recipient]))
            table = csv_of([COLUMNS]) + csv_from(lines) if lines else b""
            address = addresses[recipient]
            yield (
                recipient,
                compose(ledger.last, wording.sender, recipient, address, text, table, wording.now),
            )

    async def _lines(self, recipients: list[str], causes: set[str]) -> AsyncIterator[tuple[str, list[Row]]]:
        """The rows of `_LINES`, of one recipient at a time."""
        places = relation(enumerate(recipients), place="INTEGER", recipient="VARCHAR")
        kinds = [
            (kind.id, kind.title, self._audience.in_their_terms(kind.remedy))
            for kind in map(self._catalogue.kind, causes)
        ]
        words = relation(kinds, cause="VARCHAR", problem="VARCHAR", remedy="VARCHAR")
        done, lines = 0, list[Row]()
        async for rows in self._ledger.tables.pages(_LINES, line_of(COLUMNS), places, words):
            for place, own in groupby(rows, itemgetter(0)):
                if place != done:
                    yield recipients[done], lines
                    done, lines = place, []
                lines += own
        for recipient in recipients[done:]:  # the last with causes, and those who are only thanked
            yield recipient, lines
            lines = []

    async def _values(self, recipient: str, kinds: dict[str, _Kind], lines: list[Row]) -> dict[str, object]:
        domains = {cause: [row[2] for row in own] for cause, own in groupby(lines, itemgetter(1))}
        down = {row[2]: row[3] for row in lines if row[3]}
        examples = {}
        for number in {kind.last_run for kind in kinds.values()}:
            wanted = {kind.example for kind in kinds.values() if kind.last_run == number}
            found = await self._store.results.get_many(number, wanted)
            examples.update({(number, domain): result for domain, result in found.items()})
        return {
            "recipient": printable(recipient),
            "by": printable(self._audience.by or ""),
            "registrar": self._audience.is_registrars,
            "checked": max((kind.last_seen for kind in kinds.values()), default=self._ledger.last.queued_at),
            "domains": len(set().union(*domains.values())),
            "down": {
                each: sorted(name for name in down if down[name] == each) for each in ("dns", "mail", "web")
            },
            "reminder": any(kind.reminded for kind in kinds.values()),
            "causes": [
                self._cause(kinds[id], own, examples.get((kinds[id].last_run, kinds[id].example)))
                for id, own in domains.items()
            ],
        }

    def _cause(self, kind: _Kind, domains: list[str], example: Result | None) -> dict[str, object]:
        catalogue, words = self._catalogue, self._catalogue.kind(kind.cause)
        remedy, command, evidence = words.remedy, "", ""
        for cause in (example and example.causes) or ():
            if example and (cause.id, cause.operator) == (kind.cause, kind.operator):
                command = catalogue.command(cause, example)
                evidence = catalogue.sentence(cause.among(list(example.findings()))[0])
                if len(domains) == 1:  # another domain may need another of the kind's remedies
                    remedy = catalogue.remedy(cause, example)
        return {
            **kind._asdict(),
            "id": kind.cause,
            "title": printable(words.title),
            "consequence": words.consequence,
            "evidence": shorten(printable(evidence), MAX_EVIDENCE, placeholder=" ..."),
            "remedy": self._audience.in_their_terms(remedy),
            "command": printable(command),
            "domains": domains,
            "operators": list(map(printable, kind.operators)),
            "servers": list(map(printable, kind.servers)),
        }


def _thanking(fixed: list[_Fixed]) -> dict[str, object]:
    return {"fixed": fixed, "fixed_domains": len({domain for each in fixed for domain in each.domains})}


def _in_full(seconds: float) -> str:
    day = datetime.fromtimestamp(seconds, UTC)
    return f"{day.day} {day:%B %Y}"
