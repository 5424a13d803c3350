"""Opt-outs: the domains and networks whose owners have asked not to be examined."""

import ipaddress
import re
import time
from typing import Literal

from msgspec import json

from healthcheck.errors import BadInput
from healthcheck.model.optout import OptOut
from healthcheck.names import normalise
from healthcheck.store.backends.documents import Database, pages, write

MAX_REASON = 500
_MEANT_AS_NETWORK = re.compile(r".*:.*|\d[\d.* -]*(/[^.]*)?|.*/\d*")


def parse_target(text: str) -> tuple[Literal["domain", "network"], str]:
    """In canonical form. A mistyped network must not pass as a domain that covers nothing."""
    text = text.strip()
    if "://" in text:
        raise BadInput(f"{text!r} is a URL; give only the domain")
    if _MEANT_AS_NETWORK.fullmatch(text):
        try:
            return "network", str(ipaddress.ip_network(text))
        except ValueError as error:
            raise BadInput(f"not a network such as 192.0.2.0/24: {error}") from None
    try:
        domain = normalise(text)
    except BadInput as error:
        raise BadInput(f"{text!r} is neither a domain nor a network: {error}") from None
    if "/" in domain and not domain.endswith(".arpa"):
        raise BadInput(f"{text!r} has a path; give only the domain")
    return "domain", domain


class OptOuts:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, optout: OptOut) -> bool:
        """Whether it replaced another for the same target."""
        if not 0 < len(optout.reason) <= MAX_REASON or not optout.reason.isprintable():
            raise BadInput(f"an opt-out's reason is one line of 1 to {MAX_REASON} printable characters")
        earlier = await self._database.get([optout.target])
        await write(self._database, {optout.target: json.encode(optout)})
        return bool(earlier)

    async def question_before(self, optout: OptOut) -> str | None:
        """What to ask before adding one that covers very much, or that weakens the one it replaces."""
        target, questions = optout.target, []
        if optout.kind == "network" and target.endswith("/0"):
            questions.append(f"{target} covers every address of its kind.")
        elif optout.kind == "domain" and "." not in target.strip("."):
            questions.append(
                "`.` covers every domain." if target == "." else f"{target} is a whole top-level domain."
            )
        for body in (await self._database.get([target])).values():
            earlier = json.decode(body, type=OptOut)
            if earlier.ends > time.time() and earlier.forbids_more_than(optout):
                until = (
                    time.strftime("until %Y-%m-%d", time.gmtime(earlier.ends))
                    if earlier.expires
                    else "no end"
                )
                questions.append(f"This replaces a stricter opt-out for {target} ({earlier.level}, {until}).")
        return " ".join([*questions, "Add it all the same?"]) if questions else None

    async def remove(self, target: str) -> bool:
        return bool(await self._database.delete([target]))

    async def all(self) -> list[OptOut]:
        return [json.decode(body, type=OptOut) async for rows in pages(self._database) for _, body in rows]

    async def active(self) -> list[OptOut]:
        now = time.time()
        return [optout for optout in await self.all() if optout.ends > now]
