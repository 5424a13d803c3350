"""Following faults up: opening a set's ledger, recording letters, and waiving."""

import re
import time
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from secrets import token_hex
from typing import Literal

from msgspec.structs import replace

from healthcheck.errors import BadInput
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.finding import Level
from healthcheck.model.followup import Notice, Waiver
from healthcheck.model.operators import operator_of
from healthcheck.model.run import Run
from healthcheck.names import normalise, server_named
from healthcheck.report.changes import Kind
from healthcheck.report.diff import Changes
from healthcheck.report.followup.history import History, counted
from healthcheck.report.followup.ledger import Ledger
from healthcheck.report.followup.selection import Selection, waived
from healthcheck.report.labels import Wanted, labelled, of_domains
from healthcheck.report.run_report import RunReport
from healthcheck.report.tables.cache import Cache, ShowProgress, no_progress
from healthcheck.report.tables.connection import Sql, Tables, all_of, files_in
from healthcheck.store import Store
from healthcheck.store.repositories.expiry import parse_expiry
from healthcheck.store.repositories.followup import FollowUp
from healthcheck.store.repositories.runs import latest

MAX_TEXT = 500
_TAG_AS_CAUSE = re.compile(r"[\w-]{1,50}\.[\w:-]{1,100}")  # the id of a tag that today's rules give no kind
Target = tuple[Literal["domain", "operator"], str]


async def runs_of(store: Store, domainset: str) -> list[Run]:
    return [run for run in await store.runs.all(rechecks=True) if run.domainset == domainset]


async def set_of(store: Store, target: Target | None, named: str | None) -> str:
    """The set that is named, or else that of the latest run, unless only another has the target domain."""
    runs, names = await store.runs.all(), await store.sets.names()
    if named is not None:
        if named not in names and all(run.domainset != named for run in runs):
            raise BadInput(f"there is no set {named!r}; `healthcheck set list` shows those that exist")
        return named
    if target and target[0] == "domain":
        names = [name for name in names if await store.sets.labels(name, [target[1]])]
        if not names:
            raise BadInput(f"{target[1]} is in no set")
    if (run := latest(runs)) and (run.domainset in names or not target or target[0] != "domain"):
        return run.domainset
    if len(names) != 1:
        raise BadInput(f"name the set with --set; there are: {', '.join(names[:10]) or 'none'}")
    return names[0]


async def waivers_of(store: Store, domainset: str) -> list[Waiver]:
    return await FollowUp(store, domainset).waivers()


async def waivers_in_force(store: Store, domainset: str, now: float | None = None) -> list[Waiver]:
    now = now or time.time()
    return [waiver for waiver in await waivers_of(store, domainset) if waiver.holds_at(now)]


async def open_ledger(
    store: Store,
    catalogue: Catalogue,
    run: Run,
    progress: ShowProgress = no_progress,
    to_date: bool = False,
    now: float | None = None,
) -> Ledger:
    """The ledger of the run's set, as it stood after that run and its rechecks, or else `to_date`."""
    cache = Cache(store, catalogue, progress)
    runs = counted(await runs_of(store, run.domainset), None if to_date else run)
    files = files_in(await cache.folder(run)) if run.has_results else {}
    files["ledger"] = [await History(store, catalogue, cache).file(runs)]
    ledger = Ledger(Tables(files, cache), run, runs[-1], await waivers_in_force(store, run.domainset, now))
    await ledger.load(await FollowUp(store, run.domainset).notices())
    return ledger


async def ledger_of(
    store: Store, catalogue: Catalogue, domainset: str, progress: ShowProgress
) -> Ledger | None:
    """To date. None if no run of the set has finished."""
    run = latest([run for run in await store.runs.all() if run.domainset == domainset])
    return await open_ledger(store, catalogue, run, progress, to_date=True) if run else None


async def has_ledger(store: Store, catalogue: Catalogue, latest: Run) -> bool:
    """Whether the set's ledger to date can be opened with nothing to build."""
    cache = Cache(store, catalogue)
    if latest.has_results and not (await cache.published(latest)).is_dir():
        return False
    return await History(store, catalogue, cache).is_cached(counted(await runs_of(store, latest.domainset)))


async def choose(
    report: RunReport, selection: Selection, progress: ShowProgress = no_progress
) -> tuple[Sql, int]:
    """The condition on the run's `causes` that are chosen and not waived, and how many waivers left out."""
    chosen = await selection.condition(report.tables)
    if selection.seen_in > 1:
        ledger = await open_ledger(report.store, report.catalogue, report.run, progress)
        chosen = all_of(chosen, await selection.lasting(ledger.tables))
    if not (waivers := await waivers_in_force(report.store, report.run.domainset)):
        return chosen, 0
    query = "SELECT count(DISTINCT (domain, cause)) FROM causes WHERE ? AND ?"
    left_out = await report.tables.value(query, chosen, waived(waivers))
    return all_of(chosen, Sql("NOT ?", waived(waivers))) if left_out else chosen, left_out


async def new_causes(store: Store, changes: Changes, level: Level, labels: Wanted) -> tuple[int, int]:
    """How many new causes with a finding of this level or worse are not waived, and how many are."""
    query = """SELECT count(*) FILTER (NOT waived), count(*) FILTER (waived) FROM (
        SELECT bool_and(?) AS waived FROM (FROM causes WHERE testrun = ?) SEMI JOIN
            (FROM ? WHERE kind = ? AND severity(finding_level) >= ? AND ?) USING (domain, cause, server)
        GROUP BY domain, cause)"""
    later = all_of(await labelled(changes.tables, labels), Sql("testrun = ?", changes.after.testrun))
    [counts] = await changes.tables.rows(
        query,
        *(
            waived(await waivers_in_force(store, changes.after.domainset)),
            changes.after.testrun,
            changes.rows,
        ),
        *(Kind.NEW.value, level.rank, of_domains(later)),
    )
    return counts[0], counts[1]


async def keep_ledger(store: Store, catalogue: Catalogue, run: Run) -> None:
    """Store what the ledger needs of a run that is about to be archived."""
    if run.has_results:
        runs = [each for each in counted(await runs_of(store, run.domainset)) if each.testrun <= run.testrun]
        await History(store, catalogue, Cache(store, catalogue)).keep(runs)


def operator_named(text: str) -> str:
    """As causes name it. A server's name stands for its operator."""
    return operator_of(server_named(text))


def selection_of(
    catalogue: Catalogue,
    *,
    seen_in: int = 1,
    level: str | None = None,
    tags: Sequence[str] = (),
    operators: Sequence[str] = (),
    labels: Sequence[tuple[str, str]] = (),
    domains: Sequence[str] = (),
    recipient: str | None = None,
) -> Selection:
    """From what a user typed. A mistyped tag is an error, since it would match nothing."""
    known = [*catalogue.kinds, *(tag for case in catalogue.cases.values() for tag in case.tags)]
    return Selection(
        Level(level) if level else None,
        [_known(tag, known, "tag or cause") for tag in tags],
        [operator_named(name) for name in operators],
        labels,
        [normalise(domain) for domain in domains],
        recipient,
        seen_in,
    )


def known_cause(catalogue: Catalogue, typed: str) -> str:
    return _known(typed, list(catalogue.kinds), "cause")


def _known(typed: str, names: list[str], what: str) -> str:
    return typed if _TAG_AS_CAUSE.fullmatch(typed) else _one_of(typed, names, what)


def _one_of(typed: str, names: list[str], what: str) -> str:
    spelled = {name.lower(): name for name in names}
    if (text := typed.strip().lower()) in spelled:
        return spelled[text]
    close = "".join(
        f"; did you mean {spelled[name]}?" for name in get_close_matches(text[:100], spelled, n=1)
    )
    raise BadInput(f"there is no {what} {typed[:100]!r}{close}")


def target_of(domain: str | None, operator: str | None) -> Target:
    if bool(domain) == bool(operator):
        raise BadInput("name either a domain or an operator")
    return ("domain", normalise(domain)) if domain else ("operator", operator_named(operator or ""))


def end_of(text: str) -> float:
    """A last day, or a number of days."""
    return parse_expiry(f"{text}d" if text.isdecimal() else text) or 0


async def waive(
    store: Store,
    catalogue: Catalogue,
    domainset: str,
    ledger: Ledger | None,
    target: Target,
    cause: str | None,
    until: str,
    reason: str,
    by: str,
) -> tuple[Waiver, int]:
    """It takes the place of any waiver for the same target and cause. Also gives the entries that it covers.

    A set has no `ledger` until a run has finished.
    """
    if not (reason := _one_line(reason, "reason")):
        raise BadInput("a waiver needs a reason")
    if cause and cause not in catalogue.kinds:
        found = await ledger.causes() if ledger else []
        cause = _one_of(cause, [*catalogue.kinds, *found], "cause")
    if target[0] == "operator":
        operators = await ledger.operators() if ledger else []
        target = "operator", _one_of(target[1], operators, "operator in this set's runs named")
    waiver = Waiver(*target, cause, reason, end_of(until), time.time(), by)
    if waiver.kind == "domain" and not await store.sets.labels(domainset, [waiver.target]):
        raise BadInput(f"{waiver.target} is not in the set {domainset!r}")
    earlier = [each for each in await _waivers_for(store, domainset, target) if each.cause == cause]
    await FollowUp(store, domainset).save_waiver(waiver)
    await _end(store, domainset, earlier, by)
    return waiver, await ledger.covered_by(waiver) if ledger else 0


async def undo_waivers(store: Store, domainset: str, target: Target, cause: str | None, by: str) -> int:
    """End the target's waiver for the cause. None means the one for every cause, or failing that all."""
    held = await _waivers_for(store, domainset, target)
    if not (found := [each for each in held if each.cause == cause] or ([] if cause else held)):
        raise BadInput(f"no waiver holds for {target[1]}{f' and the cause {cause} alone' if cause else ''}")
    await _end(store, domainset, found, by)
    return len(found)


async def _waivers_for(store: Store, domainset: str, target: Target) -> list[Waiver]:
    return [each for each in await waivers_in_force(store, domainset) if (each.kind, each.target) == target]


async def _end(store: Store, domainset: str, waivers: list[Waiver], by: str) -> None:
    for waiver in waivers:
        await FollowUp(store, domainset).save_waiver(replace(waiver, undone_at=time.time(), undone_by=by))


async def record_letters(
    store: Store, folder: Path, ticket: str, by: str, now: float | None = None
) -> tuple[int, int]:
    """Record the letters that are in the folder now. Gives how many are new, and how many there are."""
    from healthcheck.report.followup.message import read_letter

    ticket, notices = _one_line(ticket, "ticket"), []
    for path in sorted(folder.glob("*.eml")):
        if (letter := read_letter(path.read_bytes())) is None:
            raise BadInput(f"{path} is not a letter as `healthcheck fixes` writes them; nothing is recorded")
        run = await store.runs.get(letter.testrun)
        if run is None or int(run.queued_at) != letter.queued_at:
            raise BadInput(f"{path} is about a run that this store does not have; nothing is recorded")
        notice = Notice(
            letter.id,
            letter.recipient,
            run.testrun,
            now or time.time(),
            by,
            letter.causes,
            letter.address,
            ticket,
        )
        notices.append((run.domainset, notice))
    if not notices:
        raise BadInput(
            f"{folder} holds no letters; `healthcheck fixes --write FOLDER --format eml` writes them"
        )
    return sum([await FollowUp(store, name).add_notice(notice) for name, notice in notices]), len(notices)


async def record_notice(
    store: Store, ledger: Ledger, target: Target, cause: str | None, recipient: str, ticket: str, by: str
) -> int:
    """Record that someone was told by other means than a letter. Gives the number of entries."""
    kind, name = target
    tags = [cause] if cause else []
    selection = (
        Selection(tags=tags, domains=[name]) if kind == "domain" else Selection(tags=tags, operators=[name])
    )
    if not (causes := await ledger.unfixed(selection)):
        raise BadInput(
            f"the ledger has nothing to fix for {name}{f' with the cause {cause}' if cause else ''}"
        )
    recipient, ticket = _one_line(recipient, "recipient") or name, _one_line(ticket, "ticket")
    notice = Notice(token_hex(10), recipient, ledger.last.testrun, time.time(), by, causes, ticket=ticket)
    await FollowUp(store, ledger.run.domainset).add_notice(notice)
    return sum(len(domains.split()) for domains in causes.values())


def _one_line(text: str, what: str) -> str:
    if len(text := text.strip()) > MAX_TEXT or not text.isprintable():
        raise BadInput(f"a {what} is one line of at most {MAX_TEXT} printable characters")
    return text
