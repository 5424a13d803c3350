"""`check` as a monitoring plugin: one line, performance data, and the statuses 0 to 3."""

from enum import IntEnum
from typing import TYPE_CHECKING, Any, NoReturn

import click

from healthcheck.cli.terminal import printable, without_passwords
from healthcheck.errors import HealthcheckError

if TYPE_CHECKING:
    from healthcheck.model.catalogue import Catalogue
    from healthcheck.model.finding import Level
    from healthcheck.services.checks import CheckOutcome


class State(IntEnum):
    OK = 0
    WARNING = 1
    CRITICAL = 2
    UNKNOWN = 3


class Plugin(click.Command):
    """With --format nagios, bad usage and our own failures are UNKNOWN. Status 2 would blame the domain."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        asked = "--format nagios" in " ".join(args).replace("=", " ")
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if asked:
                _end(State.UNKNOWN, error.format_message())
            raise

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.UsageError, HealthcheckError, OSError) as error:
            if ctx.params["format"] == "nagios":
                _end(State.UNKNOWN, str(error))
            raise


def report(outcome: "CheckOutcome", catalogue: "Catalogue", fail_on: "Level | None") -> NoReturn:
    from healthcheck.model.finding import Level

    result, decision = outcome.result, outcome.decision
    causes = result.causes or []
    faults = [cause for cause in causes if cause.level.rank >= Level.WARNING.rank]
    state, text = State.OK, "no fault found"
    if causes:
        state = State.WARNING if faults else State.OK
        text = f"{catalogue.kind(causes[0].id).title} ({causes[0].id})"
    critical = outcome.has_finding(fail_on) if fail_on else not decision and outcome.has_cause(Level.ERROR)
    if decision and decision.accepted is False:
        state, text = State.CRITICAL, f"{decision.reasons[0].message} ({decision.reasons[0].cause})"
    elif critical:
        state = State.CRITICAL
    elif decision and decision.accepted is None:
        state, text = State.UNKNOWN, decision.reasons[0].message
    elif outcome.blind_spot:
        state, text = State.UNKNOWN, f"not measured: {outcome.blind_spot}"
    elif not faults and causes:
        text = f"no fault found; notice: {text}"
    counts = (
        f"{level.lower()}={sum(cause.level is level for cause in causes)};;;0"
        for level in (Level.CRITICAL, Level.ERROR, Level.WARNING, Level.NOTICE)
    )
    data = f" | time={result.finish - result.start:.3f}s;;;0 {' '.join(counts)}"
    _end(state, f"{result.domain}: {text}", data)


def _end(state: State, text: str, performance_data: str = "") -> NoReturn:
    text = printable(" ".join(without_passwords(text).replace("|", "/").split()))
    click.echo(f"HEALTHCHECK {state.name} - {text}{performance_data}")
    raise SystemExit(state.value)
