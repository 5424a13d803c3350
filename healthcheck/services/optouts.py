"""Opt-outs: adding and removing them, and reading those that a check must obey."""

import os
import time
from typing import Literal

from healthcheck.config import Settings
from healthcheck.errors import BadInput, Unavailable
from healthcheck.model.optout import OptOut
from healthcheck.services import Confirm
from healthcheck.services.stores import open_store
from healthcheck.store import Store, file_of
from healthcheck.store.repositories.expiry import parse_expiry
from healthcheck.store.repositories.optouts import parse_target


class NoSuchOptOut(BadInput):
    pass


def parse(target: str, reason: str, level: Literal["no-contact", "dns-only"], expires: str | None) -> OptOut:
    return OptOut(*parse_target(target), level, reason.strip(), time.time(), parse_expiry(expires))


async def add(store: Store, optout: OptOut, confirm: Confirm) -> bool:
    """Store the opt-out, and say whether it replaced another."""
    if question := await store.optouts.question_before(optout):
        confirm(question)
    return await store.optouts.add(optout)


async def remove(store: Store, typed: str) -> str:
    """Remove an opt-out, and give its target in canonical form."""
    _, target = parse_target(typed)
    if not await store.optouts.remove(target):
        raise NoSuchOptOut(f"there is no opt-out for {target}; `healthcheck optout list` shows them all")
    return target


async def in_force(settings: Settings) -> list[OptOut]:
    """The opt-outs that have not expired. A store that does not exist has none, and is not made."""
    if (file := file_of(settings.store)) and not os.path.exists(file):
        return []
    try:
        async with open_store(settings.store, reading=True) as store:
            return await store.optouts.active()
    except Unavailable as error:
        raise Unavailable(f"cannot read the opt-outs: {error}") from None
