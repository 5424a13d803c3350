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
from healthcheck.cli.terminal import printable, say, without_passwords
from healthcheck.cli.which_run import find_run, set_option
from healthcheck.errors import BadInput

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.crawl.worker import Gatherer
    from healthcheck.importers.lists import ListFormat
    from healthcheck.model.run import Run
    from healthcheck.store import Store


@click.command("scan")
@with_optional_lists
@click.option(
    "--resume", metavar="RUN", help="Go on with an interrupted scan, with the settings that it had."
)
@set_option("Crawl this stored set. With --resume: the set whose run is meant.")
@with_settings("store", "redis", "collect", *NETWORK)
async def command(
    settings: "Settings",
    arguments: tuple[str, ...],
    form: "ListFormat",
    resume: str | None,
    domainset: str | None,
) -> None:
    """Crawl some domains here and now, store the results and print a summary.

    A FILE is a plain list, CSV, TSV or xlsx, and may be packed with gzip or zip; - is standard input.
    Scans of the same file are runs of one set, so that `diff` and trends can compare them.
    """
    from healthcheck.importers.sets import size_of
    from healthcheck.services.stores import open_store
    from healthcheck.store.maintenance.set_names import take_name
    from healthcheck.store.repositories.runs import IN_PROGRESS

    if bool(arguments) == (resume is not None or domainset is not None):
        raise click.UsageError("Give either FILE|DOMAIN..., --set NAME or --resume RUN.")
    seeking = f"run {resume}" if resume else domainset and f"set {domainset!r}"
    async with open_store(settings.store, seeking=seeking) as store:
        if resume is not None:
            await _resume(store, settings, await find_run(store, resume, domainset, IN_PROGRESS))
        elif domainset is not None:
            await size_of(store, domainset)
            await _scan(store, settings, domainset)
        else:
            name = await take_name(store, _set_name(arguments), say)
            await add_lists(store, settings, name, arguments, form, replace=True)
            await _scan(store, settings, name)


async def _scan(store: "Store", settings: "Settings", name: str) -> None:
    from healthcheck.config import override
    from healthcheck.services import app

    if settings.dns.hints:  # the run may be resumed from another folder
        settings = override(settings, {"dns.hints": str(Path(settings.dns.hints).absolute())})
    async with app.open_scanner(settings) as gatherer:
        run = await app.create_run(store, settings, name)
        await _crawl(store, settings, gatherer, run)
    await _summarise(store, settings, run)


async def _resume(store: "Store", settings: "Settings", run: "Run") -> None:
    from healthcheck.services import app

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
    from healthcheck.cli.logs import log_to_stderr
    from healthcheck.crawl.status import count_done
    from healthcheck.services import app

    log_to_stderr(stamped=False)
    with offering_to_resume(settings, run):
        run = await fill(store, run)
        with progress(f"Run {run.testrun}", run.total, done=await count_done(store, run)) as advance:
            run = await app.crawl(store, settings, gatherer, run.testrun, advance, advance.wait_for)
    require_finished(run)


async def _summarise(store: "Store", settings: "Settings", run: "Run") -> None:
    from healthcheck.cli.report import print_overview
    from healthcheck.services.catalogue import catalogue

    await print_overview(store, run.testrun, catalogue(settings))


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
