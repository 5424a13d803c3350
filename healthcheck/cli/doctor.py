from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import NETWORK, with_settings
from healthcheck.cli.terminal import printable
from healthcheck.errors import Unavailable

if TYPE_CHECKING:
    from healthcheck.config import Settings

COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command("doctor")
@with_settings("store", "redis", *NETWORK)
async def command(settings: "Settings") -> None:
    """Test this host's network, clock, limits, store and Redis, and say what to fix.

    It exits 3 if the host cannot crawl.
    """
    from healthcheck.services.doctor import diagnose

    problems = []
    async for verdict, subject, detail, remedy in diagnose(settings):
        click.echo(f"{click.style(f'{verdict:8}', fg=COLOURS[verdict])}{subject:13}{printable(detail)}")
        if remedy:
            click.echo(f"{'':21}{remedy}")
        if verdict == "problem":
            problems.append(subject)
    if problems:
        raise Unavailable(f"this host cannot crawl; mend {', '.join(problems)}")
