"""The ledger: what the runs saw of each domain and cause, joined with what people did about it."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass

from msgspec import Struct

from healthcheck.model.finding import Level
from healthcheck.model.followup import Notice, State, Waiver
from healthcheck.model.run import Run
from healthcheck.report.followup.selection import Selection, waived
from healthcheck.report.render.escaping import csv_of
from healthcheck.report.tables.connection import EVERY, Row, Sql, Tables, all_of, among, relation
from healthcheck.report.tables.csv_lines import csv_from, line_of

DAY = 86_400
STATES: tuple[State, ...] = "open", "notified", "returned", "waived", "fixed"


class Entry(Struct, gc=False):
    """A domain's cause. Days are YYYY-MM-DD in UTC, and a run's is the day when it was queued."""

    domain: str
    cause: str
    state: State
    level: Level
    operator: str
    first_seen: str
    last_seen: str
    seen_in: int  # runs, since it last appeared
    unmeasured: bool  # the latest run could not tell
    fixed: str | None
    notified: str | None  # the last time since it last appeared
    notified_by: str | None
    recipient: str | None
    ticket: str | None
    waived_until: str | None
    waived_by: str | None
    reason: str | None


class Progress(Struct):
    """What has become of the entries that one recipient was told of."""

    recipient: str
    letters: int
    last_letter: str
    notified: int
    fixed: int
    returned: int
    unmeasured: int  # not fixed, but the latest run could not tell
    share_fixed: float | None  # of the others
    median_days: float | None  # from the first letter to the run that found the fix


def day_of(seconds: str) -> str:
    """SQL for the time as YYYY-MM-DD."""
    return f"(DATE '1970-01-01' + floor({seconds} / {DAY})::INTEGER)::VARCHAR"


# The last notice and the longest waiver of each entry that has either.
_MARKS = """
WITH last_notice AS (
    SELECT domain, cause, arg_max(notice, sent) AS notice
    FROM told JOIN ledger USING (domain, cause) WHERE testrun >= since_run GROUP BY domain, cause
),
covered AS (
    SELECT domain, ledger.cause, operator, server, rows, waiver, until FROM ledger JOIN waivers
    ON kind = 'domain' AND target = domain WHERE coalesce(waivers.cause, ledger.cause) = ledger.cause
    UNION ALL
    SELECT domain, ledger.cause, operator, server, rows, waiver, until FROM ledger JOIN waivers
    ON kind = 'operator' AND target = operator WHERE coalesce(waivers.cause, ledger.cause) = ledger.cause
),
last_waiver AS (
    SELECT domain, cause, arg_max(waiver, until) AS waiver FROM covered
    GROUP BY domain, cause HAVING count(DISTINCT (operator, server)) = min(rows)
)
FROM last_notice FULL JOIN last_waiver USING (domain, cause)"""

_STATES = """
SELECT *, CASE WHEN fixed IS NOT NULL THEN 'fixed' WHEN waiver IS NOT NULL THEN 'waived'
    WHEN notice IS NOT NULL THEN 'notified' WHEN returned THEN 'returned' ELSE 'open' END AS state
FROM (FROM ledger WHERE rank = 1 AND ?) LEFT JOIN marks USING (domain, cause)"""

_ENTRIES = f"""
SELECT domain, chosen.cause, state,
    level, operator, {day_of("first_seen")} AS first_seen, {day_of("last_seen")} AS last_seen, seen_in,
    fixed IS NULL AND last_run < ? AS unmeasured, {day_of("fixed")} AS fixed,
    {day_of("sent")} AS notified, notices.author AS notified_by, recipient, nullif(ticket, '') AS ticket,
    {day_of("until")} AS waived_until, waivers.author AS waived_by, reason
FROM (?) AS chosen LEFT JOIN notices USING (notice) LEFT JOIN waivers USING (waiver)"""

_ANY_ROW = "if(rows = 1, ?, (domain, cause) IN (SELECT (domain, cause) FROM ledger WHERE rows > 1 AND ?))"

_PROGRESS = f"""
WITH outcomes AS (
    SELECT recipient, min(fixed) AS fixed,
        bool_and(returned AND fixed IS NULL AND testrun < since_run) AS back,
        greatest(min(fixed) - min(sent) FILTER (testrun >= since_run), 0) / {DAY} AS days,
        bool_or(testrun >= since_run) AS timed, bool_and(fixed IS NULL AND last_run < ?) AS unmeasured
    FROM told JOIN (FROM ledger WHERE rank = 1) USING (domain, cause) GROUP BY recipient, domain, cause
),
totals AS (
    SELECT recipient, count(*) AS entries, count(fixed) AS fixes, count(*) FILTER (back) AS back,
        count(*) FILTER (unmeasured) AS unmeasured, median(days) FILTER (timed AND fixed IS NOT NULL) AS days
    FROM outcomes GROUP BY recipient
)
SELECT recipient, count(*), {day_of("max(sent)")}, coalesce(min(entries), 0), coalesce(min(fixes), 0),
    coalesce(min(back), 0), coalesce(min(unmeasured), 0),
    round(min(fixes / nullif(entries - unmeasured, 0)), 4), round(min(days), 1)
FROM notices LEFT JOIN totals USING (recipient) GROUP BY recipient ORDER BY recipient"""


@dataclass(frozen=True)
class Ledger:
    """`tables` has `ledger`, what `load` adds, and those of `run` unless it is archived."""

    tables: Tables
    run: Run  # the latest, or the one that was asked for
    last: Run  # that or a later recheck
    waivers: Sequence[Waiver]  # that hold

    async def load(self, notices: Sequence[Notice]) -> None:
        """Put what people did beside what the runs saw."""
        heads = {
            each.id: (each.id, each.recipient, each.testrun, each.at, each.by, each.ticket)
            for each in notices
        }
        text = "VARCHAR"
        made = {
            "notices": relation(
                heads.values(),
                notice=text,
                recipient=text,
                testrun="INTEGER",
                sent="DOUBLE",
                author=text,
                ticket=text,
            ),
            "waivers": relation(
                [(n, w.kind, w.target, w.cause, w.until, w.by, w.reason) for n, w in enumerate(self.waivers)],
                waiver="INTEGER",
                kind=text,
                target=text,
                cause=text,
                until="DOUBLE",
                author=text,
                reason=text,
            ),
            "told": Sql(
                """SELECT notice, recipient, testrun, sent, cause,
                unnest(string_split(domains, ' ')) AS domain FROM ? JOIN notices USING (notice)""",
                relation(
                    [(each.id, *pair) for each in notices for pair in each.causes.items()],
                    notice=text,
                    cause=text,
                    domains=text,
                ),
            ),
            "marks": Sql(_MARKS),
        }
        for name, rows in made.items():
            await self.tables.rows(f"CREATE TABLE {name} AS ?", rows)

    async def entries(
        self, selection: Selection, states: Sequence[State] = (), offset: int = 0, limit: int | None = None
    ) -> AsyncIterator[list[Entry]]:
        """In pages. What is still to be fixed comes first, the worst before the rest."""
        async for rows in self._pages(Sql("*"), selection, states, offset, limit):
            yield [Entry(*row) for row in rows]

    async def csv(self, selection: Selection, states: Sequence[State]) -> AsyncIterator[bytes]:
        yield csv_of([Entry.__struct_fields__])
        async for rows in self._pages(line_of(Entry.__struct_fields__), selection, states):
            yield csv_from(rows)

    async def _pages(
        self,
        columns: Sql,
        selection: Selection,
        states: Sequence[State],
        offset: int = 0,
        limit: int | None = None,
    ) -> AsyncIterator[list[Row]]:
        order = "state = 'fixed', state = 'waived', severity(level) DESC, domain, cause"
        chosen = Sql(
            "FROM (?) WHERE ?", await self._states(selection), among("state", states) if states else EVERY
        )
        if limit is not None:  # so that only these are put in words
            chosen = Sql(f"? ORDER BY {order} LIMIT ? OFFSET ?", chosen, limit, offset)
        entries = Sql(_ENTRIES, self.run.testrun, chosen)
        async for rows in self.tables.pages(f"SELECT ? FROM (?) ORDER BY {order}", columns, entries):
            yield rows

    async def counts(self, selection: Selection) -> dict[State, int]:
        found: dict[State, int] = dict(
            await self.tables.rows(
                "SELECT state, count(*) FROM (?) GROUP BY state", await self._states(selection)
            )
        )
        return {state: found.get(state, 0) for state in STATES}

    async def progress(self) -> list[Progress]:
        return [Progress(*row) for row in await self.tables.rows(_PROGRESS, self.run.testrun)]

    async def unfixed(self, selection: Selection) -> dict[str, str]:
        """The chosen causes that are not fixed, each with its domains as a notice has them."""
        query = """SELECT cause, string_agg(DISTINCT domain, ' ') FROM ledger
            WHERE fixed IS NULL AND ? GROUP BY cause"""
        return dict(await self.tables.rows(query, await selection.condition(self.tables)))

    async def covered_by(self, waiver: Waiver) -> int:
        query = "SELECT count(DISTINCT (domain, cause)) FROM ledger WHERE fixed IS NULL AND ?"
        return int(await self.tables.value(query, waived([waiver])))

    async def causes(self) -> list[str]:
        return [cause for (cause,) in await self.tables.rows("SELECT DISTINCT cause FROM ledger")]

    async def operators(self) -> list[str]:
        """Those that have had a fault, or that run a server in the run."""
        query = "SELECT DISTINCT operator FROM ledger"
        if "servers" in self.tables.files:
            query += " UNION SELECT operator FROM servers WHERE operator IS NOT NULL"
        return [operator for (operator,) in await self.tables.rows(query)]

    async def _states(self, selection: Selection) -> Sql:
        kinds = await selection.condition(self.tables)
        if kinds is not EVERY:  # any of an entry's rows may match
            kinds = Sql(_ANY_ROW, kinds, kinds)
        return Sql(_STATES, all_of(kinds, Sql("seen_in >= ?", selection.seen_in)))
