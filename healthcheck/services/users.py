"""The dashboard's users: their passwords, roles and API tokens."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from healthcheck.errors import BadInput
from healthcheck.store import Store
from healthcheck.store.maintenance.set_names import Say, take_name
from healthcheck.store.repositories.expiry import parse_expiry
from healthcheck.store.repositories.users import Key, Role, User, Users


async def roles_in(store: Store, views: Sequence[str], operates: Sequence[str], say: Say) -> dict[str, Role]:
    """The roles to grant, by the names that the sets have or will have."""
    roles: dict[str, Role] = {}
    for typed in *views, *operates:
        name = await take_name(store, typed, say)
        roles[name] = "operator" if typed in operates else "viewer"
        if not await store.sets.exists(name):
            say(f"There is no set {name!r} now. The role will hold for the next set that gets this name.")
    return roles


async def set_password(users: Users, name: str, hashed: str) -> None:
    """A new password ends the user's sessions."""
    await users.change(name, lambda user: replace(user, password=hashed))


async def grant(
    users: Users, name: str, admin: bool, roles: dict[str, Role], checks: bool, quota: int | None
) -> User:
    def extend(user: User) -> User:
        user = replace(user, checks=user.checks or checks, quota=quota or user.quota)
        return replace(user, admin=user.admin or admin, roles=user.roles | roles)

    await users.change(name, extend)
    return await users.find(name)


async def revoke(users: Users, name: str, admin: bool, sets: Collection[str], checks: bool) -> User:
    def reduce(user: User) -> User:
        if missing := set(sets) - user.roles.keys():
            raise BadInput(f"{name} has no role in {min(missing)!r}, but has access to: {access_of(user)}")
        roles = {domainset: role for domainset, role in user.roles.items() if domainset not in sets}
        if checks:
            user = replace(user, checks=False, quota=None)
        return replace(user, admin=user.admin and not admin, roles=roles)

    await users.change(name, reduce)
    return await users.find(name)


async def issue_token(users: Users, name: str, label: str, expires: str | None) -> str:
    return await users.issue(await users.find(name), "token", parse_expiry(expires), label)


async def tokens(users: Users) -> list[Key]:
    """All tokens, oldest first."""
    return sorted((key for key in await users.keys() if key.kind == "token"), key=lambda key: key.created)


async def revoke_token(users: Users, id: str) -> Key:
    if not (keys := [key for key in await tokens(users) if key.id == id]):
        raise BadInput("no token has that id; `healthcheck user token list` shows them all")
    await users.revoke(keys)
    return keys[0]


def access_of(user: User) -> str:
    sets = [f"{name} ({role})" for name, role in sorted(user.roles.items())]
    rights = ["everything (administrator)"] if user.admin else sets
    if user.quota if user.admin else user.checks:
        rights.append("checks on demand" + (f" ({user.quota:,} an hour)" if user.quota else ""))
    return ", ".join(rights) or "nothing"
