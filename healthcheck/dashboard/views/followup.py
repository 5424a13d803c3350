"""A set's ledger. Its operators record who was told, and waive."""

import asyncio
from dataclasses import replace
from typing import TypedDict

from msgspec import Struct

from healthcheck.dashboard.refusal import Refusal
from healthcheck.dashboard.rendering import url
from healthcheck.dashboard.routing import Done, Limit, Offset, Routes, Text
from healthcheck.dashboard.search import in_a_labels
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.common import as_stored
from healthcheck.model.finding import Level
from healthcheck.model.followup import State, Waiver
from healthcheck.model.operators import operator_of
from healthcheck.names import lineage
from healthcheck.report.followup.ledger import STATES, Entry, Ledger, Progress
from healthcheck.report.followup.selection import Selection
from healthcheck.report.render.words import plural
from healthcheck.report.run_report import Page
from healthcheck.report.tables.connection import among
from healthcheck.services import followup
from healthcheck.store.repositories.runs import latest

routes = Routes()


class LedgerPage(TypedDict):
    name: str
    counts: dict[State, int]
    entries: Page[Entry]
    titles: dict[str, str]  # of the entries' causes
    recipients: list[Progress]
    waivers: list[Waiver]  # that hold


class Waived(TypedDict):
    waiver: Waiver
    covered: int  # entries that are not fixed


class Ended(TypedDict):
    ended: int


class Recorded(TypedDict):
    recorded: int


class Chosen(Struct):
    """`domain` may be a name below one. `operator` is a name, a part of one, or one of its servers."""

    state: State | None = None
    domain: Text | None = None
    cause: Text | None = None
    operator: Text | None = None
    recipient: Text | None = None
    level: Level | None = None

    @property
    def states(self) -> list[State]:
        return [self.state] if self.state else []

    async def selection(self, visit: Visit, ledger: Ledger) -> Selection:
        operator, domain = self.operator, as_stored(self.domain or "")
        if domain and not await ledger.tables.rows("SELECT 1 FROM ledger WHERE domain = ? LIMIT 1", domain):
            members = await visit.store.sets.labels(ledger.run.domainset, lineage(domain)[:-2])
            domain = max(members, key=len, default=domain)
        tags, domains = ([text] if text else [] for text in (self.cause, domain))
        selection = followup.selection_of(
            visit.catalogue, level=self.level, tags=tags, domains=domains, recipient=self.recipient
        )
        return replace(selection, operators=await _operators(ledger, operator)) if operator else selection


async def _operators(ledger: Ledger, typed: str) -> list[str]:
    """A name that is given as it is stored may be no valid one."""
    text = in_a_labels(as_stored(typed))
    names = [typed, text, operator_of(text)]
    query = "SELECT DISTINCT operator FROM ledger WHERE ? OR contains(lower(operator), ?)"
    found = [name for (name,) in await ledger.tables.rows(query, among("operator", names), text)]
    return next(([name] for name in names if name in found), found or [typed])


@routes.page("/followup", "followup")
async def ledger_page(
    visit: Visit, name: Text, chosen: Chosen, offset: Offset = 0, limit: Limit = 50
) -> LedgerPage:
    """Each domain and cause of a set with its state, and how far each recipient has come."""
    counts, entries, recipients, state = (
        dict.fromkeys(STATES, 0),
        list[Entry](),
        list[Progress](),
        chosen.state,
    )
    if run := latest((await visit.set(name))[1]):
        ledger, recipients = await visit.site.ledgers.open(run)
        selection = await chosen.selection(visit, ledger)
        pages = ledger.entries(selection, chosen.states, offset, limit)
        counts, entries = await asyncio.gather(ledger.counts(selection), anext(pages, entries))
    return {
        "name": name,
        "counts": counts,
        "entries": Page(counts[state] if state else sum(counts.values()), offset, entries),
        "titles": {entry.cause: visit.catalogue.kind(entry.cause).title for entry in entries},
        "recipients": recipients,
        "waivers": await followup.waivers_in_force(visit.store, name),
    }


@routes.action("/followup/notified", ledger_page)
async def notified(
    visit: Visit,
    name: Text,
    domain: Text | None = None,
    operator: Text | None = None,
    cause: Text | None = None,
    recipient: Text = "",
    ticket: Text = "",
) -> Done[Recorded]:
    """Record that someone was told of a domain's or an operator's causes, or of one of them."""
    by, target, cause = await _checked(visit, name, domain, operator, cause)
    if (ledger := await ledger_of(visit, name)) is None:
        raise Refusal(409, "no run of this set has finished")
    count = await followup.record_notice(visit.store, ledger, target, cause, recipient, ticket, by)
    return Done({"recorded": count}, _page(name, target), f"Recorded {plural(count, 'cause')} as notified.")


@routes.action("/followup/waive", ledger_page)
async def waive(
    visit: Visit,
    name: Text,
    until: Text,
    reason: Text,
    domain: Text | None = None,
    operator: Text | None = None,
    cause: Text | None = None,
) -> Done[Waived]:
    """Accept a domain's or an operator's faults, until a day (YYYY-MM-DD) or for a number of days."""
    by, target, cause = await _checked(visit, name, domain, operator, cause)
    ledger = await ledger_of(visit, name)
    waiver, covered = await followup.waive(
        visit.store, visit.catalogue, name, ledger, target, cause, until, reason, by
    )
    visit.site.to_prepare.set()
    notice = f"The waiver is stored. It covers {plural(covered, 'cause')} today."
    return Done({"waiver": waiver, "covered": covered}, _page(name, target), notice)


@routes.action("/followup/unwaive", ledger_page)
async def unwaive(
    visit: Visit,
    name: Text,
    domain: Text | None = None,
    operator: Text | None = None,
    cause: Text | None = None,
) -> Done[Ended]:
    """End the waiver that was made with the same domain or operator, and cause."""
    by, target, cause = await _checked(visit, name, domain, operator, cause)
    ended = await followup.undo_waivers(visit.store, name, target, cause, by)
    visit.site.to_prepare.set()
    return Done({"ended": ended}, _page(name, target), "The waiver has ended.")


async def ledger_of(visit: Visit, name: str) -> Ledger | None:
    _, runs = await visit.set(name)
    return (await visit.site.ledgers.open(run))[0] if (run := latest(runs)) else None


async def _checked(
    visit: Visit, name: str, domain: str | None, operator: str | None, cause: str | None
) -> tuple[str, followup.Target, str | None]:
    """Who acts, on what, and on which cause."""
    visit.require_operator(name)
    await visit.set(name)
    assert visit.visitor.user
    cause = followup.known_cause(visit.catalogue, cause) if cause else None
    return (
        visit.visitor.user.name,
        followup.target_of(*(text and as_stored(text) for text in (domain, operator))),
        cause,
    )


def _page(name: str, target: followup.Target) -> str:
    return url("/followup", name=name, **{target[0]: target[1]})
