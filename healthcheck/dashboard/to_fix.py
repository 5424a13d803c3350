"""A run's fix list and its operators, without what is waived, and for the domains with some labels."""

import asyncio
from dataclasses import dataclass

from msgspec import json

from healthcheck.dashboard.background import Background
from healthcheck.dashboard.memo import Memo
from healthcheck.model.followup import Waiver
from healthcheck.report.fix_list import FixList
from healthcheck.report.followup.selection import waived
from healthcheck.report.labels import Wanted, labelled, of_domains
from healthcheck.report.operators import OPERATORS
from healthcheck.report.run_report import RunReport
from healthcheck.report.tables.connection import EVERY, Sql, Tables, all_of
from healthcheck.services.followup import waivers_in_force

_RANKED_BY = "domain, fix, cause, level, operator, server, weight"


@dataclass(frozen=True)
class ToFix:
    report: RunReport
    tables: Tables  # has `fixes` and `operators`, of the chosen causes alone
    where: Sql  # chooses them among the rows of the run's `causes`
    waived: int  # causes that are left out

    def affected_by(self, operator: str) -> Sql:
        """The condition that the operator has something to fix at a domain."""
        own = all_of(Sql("operator = ?", operator), self.where)
        return Sql("domain IN (SELECT domain FROM causes WHERE ?)", own)

    def entries(self, which: Sql = EVERY) -> FixList:
        return _listed(self.report, self.tables, which, EVERY)


class FixLists:
    """Ranks anew once for each choice of causes, and not for each page."""

    def __init__(self, background: Background) -> None:
        self.memo = Memo(background, 8, "ranked")

    async def open(self, report: RunReport, labels: Wanted = ()) -> ToFix:
        waivers = await waivers_in_force(report.store, report.run.domainset)
        if not (labels or waivers):
            return ToFix(report, await report.ranked(), EVERY, 0)
        key = json.encode([(each.kind, each.target, each.cause) for each in waivers]), *labels
        return await self.memo.get(report, key, lambda: _rank(report, labels, waivers), slow=not labels)


def _listed(report: RunReport, tables: Tables, entries: Sql, where: Sql) -> FixList:
    return FixList(report.store, report.catalogue, report.run.testrun, tables, entries, where, None)


async def _rank(report: RunReport, labels: Wanted, waivers: list[Waiver]) -> ToFix:
    whole, own = await report.ranked(), of_domains(await labelled(report.tables, labels))
    files = {name: whole.files[name] for name in ("domains", "causes", "fixes")}
    tables, is_waived = await asyncio.to_thread(Tables, files), waived(waivers)
    await tables.rows(
        f"CREATE TABLE own AS SELECT {_RANKED_BY}, ? AS waived FROM causes WHERE ?", is_waived, own
    )
    await tables.rows(
        """CREATE OR REPLACE VIEW causes AS FROM own WHERE NOT waived;
        CREATE TABLE outages AS SELECT unnest(ids) AS fix, id AS entry FROM fixes"""
    )
    ranking = _listed(report, tables, EVERY, Sql("true")).ranked  # any condition but EVERY ranks anew
    left_out = await tables.value("SELECT count(DISTINCT (domain, cause)) FROM own WHERE waived")
    await tables.rows(f"CREATE TABLE operators AS {OPERATORS}")
    await tables.rows("CREATE TABLE ranking AS SELECT * EXCLUDE (part, recipient) FROM (?)", ranking)
    await tables.rows("CREATE OR REPLACE VIEW fixes AS FROM ranking; DROP TABLE own")
    return ToFix(report, tables, all_of(own, Sql("NOT ?", is_waived) if left_out else EVERY), left_out)
