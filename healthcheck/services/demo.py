"""The demo's four weeks: three runs and a recheck, with letters and waivers between them."""

import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from healthcheck.config import Settings
from healthcheck.demo import scenario
from healthcheck.demo.internet import DemoInternet
from healthcheck.model.finding import Level
from healthcheck.model.followup import Waiver
from healthcheck.model.run import Run
from healthcheck.report.followup.selection import Selection
from healthcheck.report.render.words import plural
from healthcheck.services import followup, letters, rechecks, scans
from healthcheck.services.reports import open_reports
from healthcheck.store import Store
from healthcheck.store.repositories.expiry import DAY
from healthcheck.store.repositories.followup import FollowUp

SET = "healthcheck-demo"
AUTHOR = "demo"


async def play(
    store: Store, settings: Settings, world: DemoInternet, folder: Path, say: Callable[[str], object]
) -> list[Run]:
    """Gives the runs. They are dated back so that the last week is this one, but not past an earlier demo."""
    today, earlier = time.time(), await followup.runs_of(store, SET)
    week = min([7 * DAY, *((today - run.queued_at) / 4 for run in earlier)])
    runs = []
    for number, news in enumerate(scenario.stages(world), 1):
        now = today - (scenario.WEEKS - number) * week
        if number < scenario.WEEKS:
            runs.append(await _dated_back(store, await scans.scan(store, settings, SET), today - now))
            say(f"Run {runs[-1].testrun}: {news}")
        elif recheck := await _recheck(store, settings, runs[-1]):
            say(f"Run {recheck.testrun}, a recheck: {news}")
        if number == 2:
            for domain, cause, weeks, reason in scenario.WAIVERS:
                waiver = Waiver("domain", domain, cause, reason, now + weeks * week, now, AUTHOR)
                await FollowUp(store, SET).save_waiver(waiver)
        if number > 1:
            await _write(store, settings, runs[-1], number, folder / f"week-{number}", now, say)
    return runs


async def _dated_back(store: Store, run: Run, seconds: float) -> Run:
    earlier = replace(run, queued_at=run.queued_at - seconds, finished_at=(run.finished_at or 0) - seconds)
    return await store.runs.change(run.testrun, lambda _: earlier)


async def _recheck(store: Store, settings: Settings, run: Run) -> Run | None:
    causes, chosen = await rechecks.choose(
        await open_reports(store, settings).open(run), Selection(Level.WARNING)
    )
    return (
        await scans.resume(store, settings, await rechecks.start(store, settings, run, chosen))
        if causes
        else None
    )


async def _write(
    store: Store,
    settings: Settings,
    run: Run,
    week: int,
    folder: Path,
    now: float,
    say: Callable[[str], object],
) -> None:
    """The last week's letters have what the recheck left, and are not sent yet."""
    for old in folder.glob("*.eml"):
        old.unlink()
    past = week < scenario.WEEKS
    options = letters.Options(scenario.REGISTRY, by="registrar", to="contact", now=now)
    outcome = await letters.write(store, settings, run, Selection(seen_in=2 if past else 1), folder, options)
    if outcome.written and past:
        await followup.record_letters(store, folder, folder.name, AUTHOR, now)
    fate = "went out, about the faults that were seen twice" if past else "are ready to send"
    say(f"Week {week}: {plural(outcome.written, 'letter')} to registrars {fate}.")
