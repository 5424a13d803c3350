"""Runs, roles and the ledger go by their set's name, so a new set must not inherit those of a deleted one."""

import unicodedata
from collections.abc import Callable

from msgspec.structs import replace

from healthcheck.store.backends.documents import write
from healthcheck.store.repositories import Store
from healthcheck.store.repositories.followup import FollowUp
from healthcheck.store.repositories.sets import prefix_of
from healthcheck.store.repositories.users import User, Users

Say = Callable[[str], object]


def _deleted_id(name: str) -> str:
    return f"deleted-set-{prefix_of(name)}"


async def delete_set(store: Store, name: str, progress: Callable[[int], object] = int) -> None:
    """The note in misc tells the roles of a deleted set from those granted ahead of a new one."""
    await write(store.database("misc"), {_deleted_id(name): b'{"deleted":true}'})
    await store.sets.delete(name, progress)


async def tidy_name(store: Store, typed: str) -> str:
    """Without stray spaces, unless a set has exactly that name."""
    name = unicodedata.normalize("NFC", " ".join(typed.split()))
    return typed if name != typed and typed.isprintable() and await store.sets.exists(typed) else name


async def take_name(store: Store, typed: str, say: Say = lambda _: None) -> str:
    """The name under which to add members or grant a role.

    If it was the name of a set that is gone, that set's runs, roles and ledger first move to another name.
    """
    name, misc = await tidy_name(store, typed), store.database("misc")
    if await store.sets.exists(name):
        return name
    runs = [run.testrun for run in await store.runs.all(rechecks=True) if run.domainset == name]
    if not runs and not await misc.get([_deleted_id(name)]):
        return name
    former = f"{name[:70]} (until run {runs[-1]})" if runs else None

    def move_role(user: User) -> User:
        roles = {former if each == name else each: role for each, role in user.roles.items()}
        return replace(user, roles={each: role for each, role in roles.items() if each})

    # The last run is renamed last, so that a second try after a crash picks the same name.
    users = Users(store)
    holders = [user.name for user in await users.all() if name in user.roles]
    for holder in holders:
        await users.change(holder, move_role)
    await FollowUp(store, name).move_to(FollowUp(store, former) if former else None)
    if former:
        for number in runs:
            await store.runs.change(number, lambda run: replace(run, domainset=former))
        say(f"An earlier set was named {name}. Its runs are now those of {former!r}.")
    if holders:
        say(f"The users of the earlier set have no role in the new one: {', '.join(holders)}.")
    await misc.delete([_deleted_id(name)])
    return name
