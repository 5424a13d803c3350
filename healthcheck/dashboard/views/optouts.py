"""Opt-outs hold for every set, so they are the administrators'."""

import time
from typing import Literal, TypedDict

from healthcheck.dashboard.refusal import Question, missing
from healthcheck.dashboard.routing import Done, Limit, Offset, Routes, Text, page_of
from healthcheck.dashboard.site import Visit
from healthcheck.model.optout import OptOut
from healthcheck.report.run_report import Page
from healthcheck.services import optouts

routes = Routes()


class OptOutsPage(TypedDict):
    optouts: Page[OptOut]
    now: float


class OptOutAdded(TypedDict):
    optout: OptOut


class OptOutRemoved(TypedDict):
    removed: str


@routes.page("/optouts", "optouts")
async def list_optouts(visit: Visit, offset: Offset = 0, limit: Limit = 100) -> OptOutsPage:
    visit.require_admin(changing=False)
    return {"optouts": page_of(await visit.store.optouts.all(), offset, limit), "now": time.time()}


@routes.action("/optouts/add", list_optouts)
async def add(
    visit: Visit,
    target: Text,
    reason: Text,
    level: Literal["no-contact", "dns-only"] = "no-contact",
    expires: Text | None = None,
    confirm: bool = False,
) -> Done[OptOutAdded]:
    visit.require_admin(changing=True)

    def ask(question: str) -> None:
        if not confirm:
            raise Question(question, "Add the opt-out")

    optout = optouts.parse(target, reason, level, expires)
    await optouts.add(visit.store, optout, ask)
    return Done(
        {"optout": optout}, "/optouts", "The opt-out is stored. Running daemons obey within a minute."
    )


@routes.action("/optouts/remove", list_optouts)
async def remove(visit: Visit, target: Text) -> Done[OptOutRemoved]:
    visit.require_admin(changing=True)
    try:
        target = await optouts.remove(visit.store, target)
    except optouts.NoSuchOptOut:
        raise missing("opt-out") from None
    return Done({"removed": target}, "/optouts", "The opt-out is removed.")
