import gc
import importlib
import os
import signal
import sys
from typing import Any

import click

from healthcheck.cli.terminal import say, without_passwords
from healthcheck.errors import HealthcheckError, Unavailable

INTERRUPTED, PIPE_CLOSED = 128 + signal.SIGINT, 128 + signal.SIGPIPE

# In the order of --help. Each is the attribute `command` of its module.
COMMANDS = {
    "check": "check",
    "scan": "scan",
    "demo": "demo",
    "set": "sets",
    "enqueue": "enqueue",
    "daemon": "daemon",
    "status": "status",
    "doctor": "doctor",
    "run": "runs",
    "report": "report",
    "fixes": "fixes",
    "recheck": "recheck",
    "followup": "followup",
    "diff": "diff",
    "history": "history",
    "cds": "cds",
    "export": "export",
    "query": "query",
    "serve": "serve",
    "user": "users",
    "zone": "zone",
    "asn": "asn",
    "optout": "optouts",
    "store": "store",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"healthcheck.cli.{COMMANDS[cmd_name]}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each with its whole first sentence, which click would cut to one line."""
        commands = {name: self.get_command(ctx, name) for name in COMMANDS}
        with formatter.section("Commands"):
            formatter.write_dl(
                [(name, each.get_short_help_str(200)) for name, each in commands.items() if each]
            )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            ctx.fail(f"Options follow the command, as in `healthcheck COMMAND {error.option_name}`.")

    def invoke(self, ctx: click.Context) -> Any:
        """Left to itself, click ends most failures with status 1, which says that a domain has an error."""
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if (shown := without_passwords(error.message)) != error.message:
                raise click.UsageError(shown, error.ctx) from None
            raise
        except HealthcheckError as error:
            say(f"healthcheck: {error}")
            ctx.exit(error.exit_status)
        except (KeyboardInterrupt, click.Abort):
            say("\nInterrupted.")
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            ctx.exit(PIPE_CLOSED)
        except OSError as error:
            say(f"healthcheck: {error.filename or 'input or output'}: {error.strerror or repr(error)}")
            ctx.exit(Unavailable.exit_status)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="healthcheck")
def healthcheck() -> None:
    """Examine the DNS, mail and web of one domain or a million, and say whom to ask to fix what."""


def main() -> None:
    try:
        healthcheck(prog_name="healthcheck")
    finally:
        gc.freeze()  # or else Python looks for garbage among everything as it exits
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except OSError:  # or else Python tries again as it exits, and changes the status
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
