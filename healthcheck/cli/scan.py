import hashlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from healthcheck.cli.enqueue import fill, require_finished
from healthcheck.cli.lists import add_lists, with_optional_lists
from healthcheck.cli.options import NETWORK, with_settings
from healthcheck.cli.progress import progress
from healthcheck.cli.resume import as_recorded, offering_to_resume
from healthcheck.cli.terminal import printable, without_passwords
from healthcheck.errors import BadInput

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.fleet.worker import Gatherer
    from healthcheck.model.run import Run
    from healthcheck.prepare.lists import ListFormat
    from healthcheck.store import Store


@click.command("scan")
@with_optional_lists
@click.option(
    "--resume", metavar="RUN", help="Go on with an interrupted scan, with the settings that it had."
)
@with_settings("store", "redis", "collect", *NETWORK)
async def command(
    settings: "Settings", arguments: tuple[str, ...], form: "ListFormat", resume: str | None
) -> None:
    """Crawl some domains here and now, store the results and print a summary.

    A FILE is a plain list, CSV, TSV or xlsx, and may be packed with gzip or zip; - is standard input.
    Scans of the same file are runs of one set, so that `diff` and trends can compare them.
    """
    from healthcheck.store import open_store

    if bool(arguments) == (resume is not None):
        raise click.UsageError("Give either FILE|DOMAIN... or --resume RUN.")
    async with open_store(settings.store, seeking=resume and f"run {resume}") as store:
        if resume is not None:
            await _resume(store, settings, await store.runs.find(resume))
        else:
            name = _set_name(arguments)
            await add_lists(store, settings, name, arguments, form, replace=True)
            await _scan(store, settings, name)


async def _scan(store: "Store", settings: "Settings", name: str) -> None:
    from healthcheck import app
    from healthcheck.config import override

    if settings.dns.hints:  # the run may be resumed from another folder
        settings = override(settings, {"dns.hints": str(Path(settings.dns.hints).absolute())})
    async with app.open_scanner(settings) as gatherer:
        run = await app.create_run(store, settings, name)
        await _crawl(store, settings, gatherer, run)
    await _summarise(store, settings, run)


async def _resume(store: "Store", settings: "Settings", run: "Run") -> None:
    from healthcheck import app

    if not run.in_progress and run.state != "finished":
        raise BadInput(
            f"run {run.testrun} is {run.state}, so it cannot be resumed; see `healthcheck run retry`"
        )
    asked = click.get_current_context().params["collect"]
    if asked and run.collect and set(asked) != set(run.collect):
        raise BadInput(f"run {run.testrun} collects {','.join(run.collect)}, which --collect cannot change")
    settings = as_recorded(settings, run)
    if run.in_progress:
        async with app.open_scanner(settings) as gatherer:
            await _crawl(store, settings, gatherer, run)
    await _summarise(store, settings, run)


async def _crawl(store: "Store", settings: "Settings", gatherer: "Gatherer", run: "Run") -> None:
    from healthcheck import app
    from healthcheck.cli.logs import log_to_stderr
    from healthcheck.fleet.status import count_done

    log_to_stderr(stamped=False)
    with offering_to_resume(settings, run):
        run = await fill(store, run)
        with progress(f"Run {run.testrun}", run.total, done=await count_done(store, run)) as advance:
            run = await app.crawl(store, settings, gatherer, run.testrun, advance)
    require_finished(run)


async def _summarise(store: "Store", settings: "Settings", run: "Run") -> None:
    from healthcheck import gather
    from healthcheck.cli.report import print_overview

    await print_overview(store, run.testrun, gather.catalogue(settings))


def _set_name(arguments: tuple[str, ...]) -> str:
    """The same for the same files or domains. Nothing tells one pipe from the next, so each gets its own."""
    import secrets

    sources = sorted(
        str(Path(one).resolve()) if os.path.exists(one) else without_passwords(one) for one in arguments
    )
    digest = hashlib.sha256(repr(sources).encode()).hexdigest()[:6]
    if "-" in arguments:
        return f"stdin@{secrets.token_hex(3)}"
    return f"{printable(Path(sources[0]).name)[:80].strip()}@{digest}"
