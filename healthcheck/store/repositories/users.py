"""The dashboard's users, with their API tokens and sessions. Every secret is stored only as a hash."""

import hashlib
import re
import secrets
import time
import unicodedata
from collections.abc import Callable
from typing import Literal

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from msgspec import Struct, field, json
from msgspec.structs import replace

from healthcheck.errors import BadInput
from healthcheck.store.backends.documents import pages, update, write
from healthcheck.store.repositories import Store

MIN_PASSWORD, MAX_PASSWORD, MAX_LABEL = 12, 1000, 100
_NAME = re.compile(r"[a-z0-9][a-z0-9._@+-]{0,99}")
_USERS, _KEYS = "user-", "key-"

Role = Literal["viewer", "operator"]
Kind = Literal["token", "session"]


class User(Struct, frozen=True):
    name: str
    password: str | None = None  # its hash; None for one who only has tokens
    admin: bool = False
    roles: dict[str, Role] = {}  # by set
    created: float = field(default_factory=time.time)
    checks: bool = False  # may check any domain on demand, as an administrator may
    quota: int | None = None  # checks an hour, in place of dashboard.checks_per_hour


class Key(Struct, frozen=True):
    """An API token or a session."""

    digest: str
    kind: Kind
    user: str
    bond: str
    label: str
    created: float
    expires: float | None

    @property
    def id(self) -> str:
        return self.digest[:12]

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires <= time.time()


def hash_password(password: str) -> str:
    """Slow by design, as is `is_password`."""
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD or not password.isprintable():
        raise BadInput(f"a password is {MIN_PASSWORD} to {MAX_PASSWORD:,} printable characters")
    return PasswordHasher().hash(_bytes_of(password))


def is_password(user: User | None, password: str) -> bool:
    """Takes as long for a user who does not exist."""
    if user is None or user.password is None:
        PasswordHasher().hash(_bytes_of(password))
        return False
    try:
        return PasswordHasher().verify(user.password, _bytes_of(password))
    except (VerificationError, InvalidHashError):
        return False


def _bytes_of(password: str) -> bytes:
    """Keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


def digest_of(secret: str) -> str:
    """A fast hash will do for secrets that we make, since they cannot be guessed."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _bond(user: User, kind: Kind) -> str:
    """No key passes to a later user of the same name, and no session outlives its password."""
    return digest_of(f"{user.created} {user.password if kind == 'session' else ''}")


def _no_such_user(name: str) -> BadInput:
    return BadInput(f"there is no user {name!r}; `healthcheck user list` shows those that exist")


class Users:
    """Names are lower case, and may be given in any."""

    def __init__(self, store: Store) -> None:
        self._database = store.database("user")

    async def exist(self) -> bool:
        return bool(await self._database.ids(_USERS, limit=1))

    async def all(self) -> list[User]:
        found = pages(self._database, _USERS)
        return [json.decode(body, type=User) async for rows in found for _, body in rows]

    async def get(self, name: str) -> User | None:
        found = await self._database.get([_USERS + name.lower()] if _NAME.fullmatch(name.lower()) else [])
        return next((json.decode(body, type=User) for body in found.values()), None)

    async def find(self, name: str) -> User:
        if (user := await self.get(name)) is None:
            raise _no_such_user(name)
        return user

    async def add(self, user: User) -> None:
        name = user.name.lower()
        if not _NAME.fullmatch(name):
            raise BadInput(
                "a user's name is up to 100 of a-z, 0-9 and ._@+- and starts with a letter or digit"
            )
        if not await self._database.swap(_USERS + name, json.encode(replace(user, name=name)), None):
            raise BadInput(f"there is already a user {name}")

    async def change(self, name: str, change: Callable[[User], User]) -> None:
        def apply(body: bytes | None) -> bytes:
            if body is None:
                raise _no_such_user(name)
            return json.encode(change(json.decode(body, type=User)))

        await update(self._database, _USERS + (await self.find(name)).name, apply)

    async def delete(self, name: str) -> None:
        user = await self.find(name)
        await self._database.delete([_USERS + user.name])
        await self.revoke([key for key in await self.keys() if key.user == user.name])

    async def issue(self, user: User, kind: Kind, expires: float | None, label: str = "") -> str:
        """The secret of a new key, which cannot be had again."""
        if len(label) > MAX_LABEL or not label.isprintable():
            raise BadInput(f"a token's label is one line of up to {MAX_LABEL} printable characters")
        secret = f"hc_{secrets.token_urlsafe(32)}"
        key = Key(digest_of(secret), kind, user.name, _bond(user, kind), label, time.time(), expires)
        await write(self._database, {_KEYS + key.digest: json.encode(key)})
        return secret

    async def holder(self, secret: str, kind: Kind) -> User | None:
        for body in (await self._database.get([_KEYS + digest_of(secret)])).values():
            key = json.decode(body, type=Key)
            if key.kind == kind and not key.expired:
                user = await self.get(key.user)
                return user if user and key.bond == _bond(user, kind) else None
        return None

    async def keys(self) -> list[Key]:
        found = pages(self._database, _KEYS)
        return [json.decode(body, type=Key) async for rows in found for _, body in rows]

    async def revoke(self, keys: list[Key]) -> None:
        await self._database.delete([_KEYS + key.digest for key in keys])

    async def end_session(self, secret: str) -> None:
        await self._database.delete([_KEYS + digest_of(secret)])

    async def forget_old_sessions(self) -> None:
        await self.revoke([key for key in await self.keys() if key.kind == "session" and key.expired])
