"""Opt-outs hold for every set, so they are the administrators'."""

import time
from typing import Literal

from healthcheck.dashboard.refusal import Question, missing
from healthcheck.dashboard.routing import Data, Done, Limit, Offset, Routes, Text, page_of
from healthcheck.dashboard.site import Visit
from healthcheck.model.optout import OptOut
from healthcheck.store.repositories.expiry import parse_expiry
from healthcheck.store.repositories.optouts import parse_target

routes = Routes()


@routes.page("/optouts", "optouts")
async def optouts(visit: Visit, offset: Offset = 0, limit: Limit = 100) -> Data:
    visit.require_admin(changing=False)
    return {"optouts": page_of(await visit.store.optouts.all(), offset, limit), "now": time.time()}


@routes.action("/optouts/add", optouts)
async def add(
    visit: Visit,
    target: Text,
    reason: Text,
    level: Literal["no-contact", "dns-only"] = "no-contact",
    expires: Text | None = None,
    confirm: bool = False,
) -> Done:
    visit.require_admin(changing=True)
    optout = OptOut(*parse_target(target), level, reason.strip(), time.time(), parse_expiry(expires))
    if not confirm and (question := await visit.store.optouts.question_before(optout)):
        raise Question(question, "Add the opt-out")
    await visit.store.optouts.add(optout)
    return Done(
        {"optout": optout}, "/optouts", "The opt-out is stored. Running daemons obey within a minute."
    )


@routes.action("/optouts/remove", optouts)
async def remove(visit: Visit, target: Text) -> Done:
    visit.require_admin(changing=True)
    _, target = parse_target(target)
    if not await visit.store.optouts.remove(target):
        raise missing("opt-out")
    return Done({"removed": target}, "/optouts", "The opt-out is removed.")
