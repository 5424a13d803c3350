import re
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import with_settings
from healthcheck.cli.output import Output
from healthcheck.cli.report_options import format_option, label_option
from healthcheck.cli.terminal import say
from healthcheck.cli.which_run import open_run, reports_of, run_argument
from healthcheck.errors import BadInput
from healthcheck.names import server_named
from healthcheck.services.process import garbage_collected_seldom

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.report.fix_list import FixList
    from healthcheck.report.fixes import Fix
    from healthcheck.report.run_report import RunReport

Listed = AsyncIterator[tuple["Fix", list[str]]]

SHOWN = {"text": 20, "html": 100}
DOMAINS_SHOWN = 12


@click.command()
@run_argument
@format_option()
@click.option(
    "--operator",
    "operators",
    metavar="NAME",
    multiple=True,
    help="Only what this operator can fix. Repeats.",
)
@label_option
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(1),
    help="Only the first N entries. By default 20 as text, 100 as html, or else all.",
)
@click.option("--all", "everything", is_flag=True, help="Every entry, and as text every domain too.")
@click.option(
    "--write",
    "folder",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write a ready-to-send file for each operator into this new or empty folder.",
)
@click.option("--by", metavar="LABEL", help="With --write: a file for each value of this label instead.")
@garbage_collected_seldom()
@with_settings("store")
async def command(
    settings: "Settings",
    which: str,
    domainset: str | None,
    form: str,
    operators: tuple[str, ...],
    labels: list[tuple[str, str]],
    limit: int | None,
    everything: bool,
    folder: Path | None,
    by: str | None,
) -> None:
    """Say whom to ask to fix what, and first what heals the most. RUN is a number or `latest`."""
    from healthcheck.model.operators import operator_of
    from healthcheck.report.labels import label, labelled, of_domains
    from healthcheck.report.render.words import caveat

    if by and not folder:
        raise click.UsageError("--by goes with --write; --label NAME=VALUE shows one group")
    names = {operator_of(server_named(name)) for name in operators}
    limit = limit or (None if everything or folder else SHOWN.get(form))
    async with open_run(settings, which, domainset, reading=True) as (store, run):
        report = await reports_of(store, settings).open(run)
        if (folder or form == "csv") and (warning := caveat(run, report.summary)):
            say(warning)
        where = of_domains(await labelled(report.tables, labels))
        if folder is None:
            await _show(report, await report.fix_list(names, where), limit, form, everything or bool(names))
            return
        found = await report.fix_list(names, where, await label(report.tables, by) if by else "operator")
        try:
            await _write_letters(report, found, limit, folder, form, settings.net.contact)
        except OSError as error:
            raise BadInput(f"cannot write to {folder}: {error.strerror}") from None


async def _show(report: "RunReport", found: "FixList", limit: int | None, form: str, whole: bool) -> None:
    from healthcheck.report.render import text
    from healthcheck.report.render.words import plural

    out, total = Output(), await found.total()
    fixes = ((fix, domains) async for _, fix, domains in found.with_domains(limit))
    if form != "text":
        await _write_data(out, report, fixes, total, form, "")
        return
    out.lines(text.heading(report.run, report.summary))
    more = f"; these are the first {limit}, and --all shows the rest" if limit and limit < total else ""
    out.lines([text.Line(f"{plural(total, 'thing')} to fix{more}")])
    async for fix, domains in fixes:
        out.lines(text.fix(fix.rank, fix, domains, None if whole else DOMAINS_SHOWN))


async def _write_data(
    out: Output, report: "RunReport", fixes: Listed, total: int, form: str, recipient: str
) -> None:
    from healthcheck.report.render import data

    if form == "csv":
        out.rows([data.FIX_COLUMNS])
        async for fix, domains in fixes:
            out.rows(data.fix_rows(fix, domains))
    elif form == "json":
        async for piece in data.fixes(report.run, report.summary, total, fixes):
            out.write(piece)
    else:
        from healthcheck.report.render.html import page

        listed = [pair async for pair in fixes]
        out.write(
            page("fixes", run=report.run, whole=report.summary, fixes=listed, total=total, subject=recipient)
        )


async def _write_letters(
    report: "RunReport", found: "FixList", limit: int | None, folder: Path, form: str, contact: str | None
) -> None:
    from healthcheck.cli.progress import progress
    from healthcheck.report.render import text
    from healthcheck.report.render.words import plural

    async def each(fixes: list[tuple["Fix", list[str]]]) -> Listed:
        for pair in fixes:
            yield pair

    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise BadInput(f"{folder} is not empty; name a new folder, so that no older file is sent by mistake")
    written = 0
    with progress("Writing", None, "files") as advance:
        async for recipient, fixes in found.by_recipient(limit):
            with (folder / file_name(recipient, "txt" if form == "text" else form)).open("xb") as file:
                if form == "text":
                    Output(file).lines(text.letter(report.run, recipient, fixes, contact))
                else:
                    await _write_data(Output(file), report, each(fixes), len(fixes), form, recipient)
            written += 1
            advance(1)
    say(f"Wrote {plural(written, 'file')} to {folder}. Nothing was sent.")


def file_name(recipient: str, extension: str) -> str:
    """One that is harmless, and that no other recipient gets even where case is ignored."""
    from hashlib import sha256

    stem = re.sub(r"[^a-z0-9.-]+", "-", recipient.lower())[:100].strip(".-")
    if stem != recipient or not stem:
        stem = f"{stem}_{sha256(recipient.encode()).hexdigest()[:12]}"
    return f"{stem}.{extension}"
