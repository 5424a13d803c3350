from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from healthcheck.cli.letters import check_letter_options, letter_options, write_letters
from healthcheck.cli.options import with_settings
from healthcheck.cli.output import Output
from healthcheck.cli.report_options import format_option
from healthcheck.cli.selection import with_selection
from healthcheck.cli.terminal import say
from healthcheck.cli.which_run import open_run, reports_of, run_argument, show_progress
from healthcheck.errors import BadInput
from healthcheck.services.process import garbage_collected_seldom

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.report.fix_list import FixList
    from healthcheck.report.fixes import Fix
    from healthcheck.report.followup.selection import Selection
    from healthcheck.report.run_report import RunReport

Listed = AsyncIterator[tuple["Fix", list[str]]]

SHOWN = {"text": 20, "html": 100}
DOMAINS_SHOWN = 12


@click.command()
@run_argument
@format_option("text", "json", "csv", "html", "eml")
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
    help="Write a file for each operator into this new or empty folder.",
)
@click.option("--by", metavar="LABEL", help="With --write: a file for each value of this label instead.")
@letter_options
@garbage_collected_seldom()
@with_settings("store")
@with_selection
async def command(
    settings: "Settings",
    which: str,
    domainset: str | None,
    form: str,
    selection: "Selection",
    limit: int | None,
    everything: bool,
    folder: Path | None,
    by: str | None,
    **for_letters: Any,
) -> None:
    """Say whom to ask to fix what, and first what heals the most. RUN is a number or `latest`.

    What is waived is left out. `--write FOLDER --format eml --from ADDRESS` writes letters, and sends none.
    """
    from dataclasses import replace

    from healthcheck.report.labels import label
    from healthcheck.report.render.words import caveat, plural
    from healthcheck.services.followup import choose

    if by and not folder:
        raise click.UsageError("--by goes with --write; --label NAME=VALUE shows one group")
    check_letter_options(form, folder, by, limit, for_letters)
    limit = limit or (None if everything or folder else SHOWN.get(form))
    async with open_run(settings, which, domainset, reading=True) as (store, run):
        if folder and form == "eml":
            await write_letters(store, settings, run, selection, folder, by=by, **for_letters)
            return
        report = await reports_of(store, settings).open(run)
        if (folder or form == "csv") and (warning := caveat(run, report.summary)):
            say(warning)
        # The fix list picks operators itself, since an entry may go by several.
        names = selection.operators
        where, waived = await choose(report, replace(selection, operators=()), show_progress)
        if waived:
            say(f"Left out: {plural(waived, 'waived cause')}.")
        if folder is None:
            await _show(
                report, await report.fix_list(names, where), limit, form, everything or bool(names), waived
            )
            return
        found = await report.fix_list(names, where, await label(report.tables, by) if by else "operator")
        try:
            await _write_files(report, found, limit, folder, form, settings.net.contact)
        except OSError as error:
            raise BadInput(f"cannot write to {folder}: {error.strerror}") from None


async def _show(
    report: "RunReport", found: "FixList", limit: int | None, form: str, whole: bool, waived: int
) -> None:
    from healthcheck.report.render import text
    from healthcheck.report.render.words import plural

    out, total = Output(), await found.total()
    fixes = ((fix, domains) async for _, fix, domains in found.with_domains(limit))
    if form != "text":
        await _write_data(out, report, fixes, total, form, "", waived)
        return
    out.lines(text.heading(report.run, report.summary))
    more = f"; these are the first {limit}, and --all shows the rest" if limit and limit < total else ""
    out.lines([text.Line(f"{plural(total, 'thing')} to fix{more}")])
    async for fix, domains in fixes:
        out.lines(text.fix(fix.rank, fix, domains, None if whole else DOMAINS_SHOWN))


async def _write_data(
    out: Output, report: "RunReport", fixes: Listed, total: int, form: str, recipient: str, waived: int = 0
) -> None:
    from healthcheck.report.render import data

    if form == "csv":
        out.rows([data.FIX_COLUMNS])
        async for fix, domains in fixes:
            out.rows(data.fix_rows(fix, domains))
    elif form == "json":
        async for piece in data.fixes(report.run, report.summary, total, fixes, waived):
            out.write(piece)
    else:
        from healthcheck.report.render.html import page

        listed = [pair async for pair in fixes]
        out.write(
            page("fixes", run=report.run, whole=report.summary, fixes=listed, total=total, subject=recipient)
        )


async def _write_files(
    report: "RunReport", found: "FixList", limit: int | None, folder: Path, form: str, contact: str | None
) -> None:
    from healthcheck.cli.progress import progress
    from healthcheck.report.render import text
    from healthcheck.report.render.words import plural
    from healthcheck.services.letters import file_name, require_empty

    async def each(fixes: list[tuple["Fix", list[str]]]) -> Listed:
        for pair in fixes:
            yield pair

    require_empty(folder)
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
