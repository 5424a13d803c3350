import importlib
import sys

import click

from healthcheck.cli.terminal import say
from healthcheck.errors import HealthcheckError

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
    "diff": "diff",
    "history": "history",
    "export": "export",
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


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="healthcheck")
def healthcheck() -> None:
    """Examine the DNS, mail and web of one domain or a million, and say whom to ask to fix what."""


def main() -> None:
    try:
        healthcheck(prog_name="healthcheck")
    except HealthcheckError as error:
        say(f"healthcheck: {error}")
        sys.exit(error.exit_status)
