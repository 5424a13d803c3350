"""Works out the slow pages of each set's latest run, and of a watched run, before anyone asks for them."""

import asyncio
import logging
from contextlib import suppress

from healthcheck.dashboard.access import Visitor
from healthcheck.dashboard.refusal import Refusal
from healthcheck.dashboard.site import Site, Visit
from healthcheck.dashboard.views.common import groupings, previous_of
from healthcheck.dashboard.views.diff import changes_page
from healthcheck.dashboard.views.followup import Chosen, ledger_page
from healthcheck.dashboard.views.runs import league_table, one_run
from healthcheck.dashboard.waiting import is_small, patiently
from healthcheck.errors import HealthcheckError
from healthcheck.model.run import Run
from healthcheck.report.league import OPERATORS
from healthcheck.services.followup import waivers_in_force

EVERY_SECONDS = 15
MOST_GROUPINGS = 6  # the three kinds of operator, and the first labels

log = logging.getLogger(__name__)


async def keep_prepared(site: Site) -> None:
    prepared: dict[tuple[str, bool], object] = {}  # by set and whether in progress: what they were made from
    while True:
        site.to_prepare.clear()
        with patiently(), suppress(HealthcheckError):  # a page that needs the store will tell of its trouble
            runs = await site.store.runs.all()
            await site.summaries.prune(runs)
            for name, run in {run.domainset: run for run in runs if run.state == "finished"}.items():
                waivers = [] if is_small(run) else await waivers_in_force(site.store, name)
                if prepared.get((name, False)) != (state := (run.testrun, run.finished_at, waivers)):
                    prepared[name, False] = state
                    await _prepare(Visit(site, Visitor()), run)
            for report in site.summaries.snapshots():
                if not is_small(run := report.run) and prepared.get((run.domainset, True)) != report.built:
                    prepared[run.domainset, True] = report.built
                    await _prepare(Visit(site, Visitor()), run)
        with suppress(TimeoutError):
            await asyncio.wait_for(site.to_prepare.wait(), EVERY_SECONDS)


async def _prepare(visit: Visit, run: Run) -> None:
    try:
        report, number = await visit.site.summaries.open(run), str(run.testrun)
        if is_small(run):
            return
        await visit.site.fix_lists.open(report)
        choices = (await groupings(report))[:MOST_GROUPINGS]
        for by in choices:
            await league_table.data.view(visit, number, by)
        if run.in_progress:  # the rest would take longer than adding its new results does
            return
        for by in ["", *choices] if previous_of(run, await visit.runs(run.domainset)) else ():
            await changes_page.data.view(visit, number, by=by)
        await ledger_page.data.view(visit, run.domainset, Chosen())
        for label in choices[len(OPERATORS) :]:
            await one_run.data.view(visit, number, by=label)
    except (HealthcheckError, Refusal):
        pass  # the page will say why
    except Exception:
        log.exception("preparing the pages of run %d failed", run.testrun)
