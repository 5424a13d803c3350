"""Works out the slow pages of each set's latest run before anyone asks for them."""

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
    prepared: dict[str, object] = {}  # by set: what its pages were made from
    while True:
        site.waivers_changed.clear()
        with patiently(), suppress(HealthcheckError):  # a page that needs the store will tell of its trouble
            runs = await site.store.runs.all()
            await site.summaries.prune(runs)
            for name, run in {run.domainset: run for run in runs if run.state == "finished"}.items():
                waivers = [] if is_small(run) else await waivers_in_force(site.store, name)
                if prepared.get(name) != (state := (run.testrun, run.finished_at, waivers)):
                    prepared[name] = state
                    await _prepare(Visit(site, Visitor()), run)
        with suppress(TimeoutError):
            await asyncio.wait_for(site.waivers_changed.wait(), EVERY_SECONDS)


async def _prepare(visit: Visit, run: Run) -> None:
    try:
        report, number = await visit.site.summaries.open(run), str(run.testrun)
        if is_small(run):
            return
        await visit.site.fix_lists.open(report)
        choices = (await groupings(report))[:MOST_GROUPINGS]
        for by in choices:
            await league_table.data.view(visit, number, by)
        for by in ["", *choices] if previous_of(run, await visit.runs(run.domainset)) else ():
            await changes_page.data.view(visit, number, by=by)
        await ledger_page.data.view(visit, run.domainset, Chosen())
        for label in choices[len(OPERATORS) :]:
            await one_run.data.view(visit, number, by=label)
    except (HealthcheckError, Refusal):
        pass  # the page will say why
    except Exception:
        log.exception("preparing the pages of run %d failed", run.testrun)
