from __future__ import annotations

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import click

from healthcheck.cli.options import json_option, with_settings
from healthcheck.cli.tables import expiry, print_json, print_table, utc
from healthcheck.cli.terminal import say

if TYPE_CHECKING:
    from healthcheck.config import Settings
    from healthcheck.store.repositories.users import Role, Users

_ROLE_OPTIONS = (
    click.option("--admin", is_flag=True, help="See and change everything."),
    click.option("--operator", "operates", metavar="SET", multiple=True, help="Also change and run a set."),
    click.option("--viewer", "views", metavar="SET", multiple=True, help="See a set and its runs."),
    click.option("--checks", is_flag=True, help="Check any domain on demand."),
    click.option("--quota", metavar="N", type=click.IntRange(1, 10**9), help="--checks, up to N in an hour."),
)


def role_options(command: click.decorators.FC) -> click.decorators.FC:
    for option in _ROLE_OPTIONS:
        command = option(command)
    return command


@click.group("user")
def command() -> None:
    """Manage the dashboard's users and their API tokens."""


@command.command()
@click.argument("name")
@role_options
@click.option("--no-password", is_flag=True, help="For a program, which will use only tokens.")
@with_settings("store")
async def add(
    settings: Settings,
    name: str,
    admin: bool,
    operates: tuple[str, ...],
    views: tuple[str, ...],
    checks: bool,
    quota: int | None,
    no_password: bool,
) -> None:
    """Add a user. The password is asked for, or read from standard input.

    --viewer and --operator repeat.
    """
    from healthcheck.services.users import access_of
    from healthcheck.store.repositories.users import User

    roles = await _roles(settings, views, operates)
    async with _open_users(settings) as users:
        hashed = None if no_password else _new_password()
        user = User(name, hashed, admin, roles, checks=checks or bool(quota), quota=quota)
        await users.add(user)
    say(f"{name} is added, with access to: {access_of(user)}.")


@command.command()
@click.argument("name")
@with_settings("store")
async def password(settings: Settings, name: str) -> None:
    """Give a user a new password, which ends their sessions."""
    from healthcheck.services.users import set_password

    async with _open_users(settings) as users:
        await users.find(name)
        await set_password(users, name, _new_password())
    say(f"The password of {name} is changed.")


@command.command("grant")
@click.argument("name")
@role_options
@with_settings("store")
async def grant_roles(
    settings: Settings,
    name: str,
    admin: bool,
    operates: tuple[str, ...],
    views: tuple[str, ...],
    checks: bool,
    quota: int | None,
) -> None:
    """Give a user a role in more sets, another role in one, or the right to check on demand."""
    from healthcheck.services.users import access_of, grant

    if not (admin or operates or views or checks or quota):
        raise click.UsageError("give --viewer SET, --operator SET, --checks or --admin")
    roles = await _roles(settings, views, operates)
    async with _open_users(settings) as users:
        user = await grant(users, name, admin, roles, checks or bool(quota), quota)
    say(f"{name} has access to: {access_of(user)}.")


@command.command("revoke")
@click.argument("name")
@click.argument("sets", metavar="[SET]...", nargs=-1)
@click.option("--admin", is_flag=True, help="Take away the right to see and change everything.")
@click.option("--checks", is_flag=True, help="Take away the right to check on demand, and the quota.")
@with_settings("store")
async def revoke_roles(
    settings: Settings, name: str, sets: tuple[str, ...], admin: bool, checks: bool
) -> None:
    """Take away a user's role in some sets."""
    from healthcheck.services.users import access_of, revoke

    if not (admin or sets or checks):
        raise click.UsageError("give a set, --checks or --admin")
    async with _open_users(settings) as users:
        say(f"{name} has access to: {access_of(await revoke(users, name, admin, sets, checks))}.")


@command.command("list")
@json_option
@with_settings("store")
async def list_users(settings: Settings, as_json: bool) -> None:
    """List the users and their roles."""
    from healthcheck.services.users import access_of

    async with _open_users(settings, reading=True) as users:
        found = await users.all()
    if as_json:
        print_json([_fields(user, "name", "admin", "roles", "checks", "quota", "created") for user in found])
    elif found:
        rows = [(user.name, utc(user.created), access_of(user)) for user in found]
        print_table(("User", "Created (UTC)", "Access"), rows)
    else:
        say("There are no users.")


@command.command()
@click.argument("name")
@with_settings("store")
async def delete(settings: Settings, name: str) -> None:
    """Delete a user, with their tokens and sessions."""
    async with _open_users(settings) as users:
        await users.delete(name)
        last = "" if await users.exist() else " No user is left, so a running dashboard lets nobody in."
    say(f"{name} is deleted.{last}")


@command.group()
def token() -> None:
    """Manage API tokens. A token may do what its user may."""


@token.command("add")
@click.argument("name", metavar="USER")
@click.option("--label", default="", help="What it is for.")
@click.option("--expires", metavar="DATE|DAYS", help="Its last day (UTC) as YYYY-MM-DD, or days such as 90d.")
@with_settings("store")
async def add_token(settings: Settings, name: str, label: str, expires: str | None) -> None:
    """Make a token and print it. It cannot be shown again."""
    from healthcheck.services.users import issue_token

    async with _open_users(settings) as users:
        click.echo(await issue_token(users, name, label, expires))


@token.command("list")
@json_option
@with_settings("store")
async def list_tokens(settings: Settings, as_json: bool) -> None:
    """List the tokens, expired ones too."""
    from healthcheck.services.users import tokens

    async with _open_users(settings, reading=True) as users:
        keys = await tokens(users)
    if as_json:
        print_json([_fields(key, "id", "user", "label", "created", "expires") for key in keys])
    elif keys:
        rows = [(key.id, key.user, utc(key.created), expiry(key.expires), key.label) for key in keys]
        print_table(("Id", "User", "Created (UTC)", "Expires (UTC)", "Label"), rows)
    else:
        say("There are no tokens.")


@token.command("revoke")
@click.argument("id")
@with_settings("store")
async def delete_token(settings: Settings, id: str) -> None:
    """Revoke a token, by the id that `list` shows."""
    from healthcheck.services.users import revoke_token

    async with _open_users(settings) as users:
        say(f"The token {id} of {(await revoke_token(users, id)).user} is revoked.")


@asynccontextmanager
async def _open_users(settings: Settings, reading: bool = False) -> AsyncIterator[Users]:
    from healthcheck.services.stores import open_store
    from healthcheck.store.repositories.users import Users

    async with open_store(settings.store, reading=reading) as store:
        yield Users(store)


async def _roles(settings: Settings, views: tuple[str, ...], operates: tuple[str, ...]) -> dict[str, Role]:
    from healthcheck.services.stores import open_store
    from healthcheck.services.users import roles_in

    async with open_store(settings.store) as store:
        return await roles_in(store, views, operates, say)


def _new_password() -> str:
    """Its hash."""
    from healthcheck.store.repositories.users import hash_password

    if sys.stdin.isatty():
        return hash_password(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return hash_password(sys.stdin.readline().rstrip("\r\n"))


def _fields(record: object, *names: str) -> dict[str, object]:
    return {name: getattr(record, name) for name in names}
