"""Making a set, and adding and removing its domains."""

import asyncio
from typing import TypedDict

from msgspec import Struct
from msgspec.structs import astuple

from healthcheck.dashboard.refusal import Question, Refusal
from healthcheck.dashboard.rendering import url
from healthcheck.dashboard.routing import Done, Routes, Text
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.sets import one_set, sets
from healthcheck.importers.pasted import read_list
from healthcheck.report.render.words import plural
from healthcheck.services.sets import Members, add_members, stored_name

NAMED = 5  # of the domains, in a question

routes = Routes()


class Added(TypedDict):
    added: int


class Removed(TypedDict):
    removed: int


class DomainList(Struct):
    domains: list[str] | str = ""
    file: bytes = b""
    column: Text = ""
    sheet: Text = ""
    encoding: Text = "utf-8"

    async def read(self, visit: Visit) -> Members:
        return await asyncio.to_thread(read_list, visit.settings.input, *astuple(self))


@routes.action("/set/create", sets)
async def create(visit: Visit, name: Text, given: DomainList) -> Done[Added]:
    name = await _operated(visit, name)
    wanted = await given.read(visit)
    async with visit.site.naming:
        alike = [each for each in await visit.set_names() if each.casefold() == name.casefold()]
        if name in alike or (alike and visit.visitor.session):  # a person has hardly meant a second
            raise Refusal(
                409, f"there is already a set {alike[0]}; choose another name, or add to it on its page"
            )
        return await _add(visit, name, wanted, existing=False)


@routes.action("/set/add", one_set)
async def add(visit: Visit, name: Text, given: DomainList, existing: bool = False) -> Done[Added]:
    """`existing` refills a set that was emptied, where an administrator would otherwise make a new one."""
    name = await _operated(visit, name)
    wanted = await given.read(visit)
    async with visit.site.naming:
        return await _add(visit, name, wanted, existing)


@routes.action("/set/remove", one_set)
async def remove(visit: Visit, name: Text, given: DomainList, confirm: bool = False) -> Done[Removed]:
    """A browser is asked first, and a program is not."""
    name, store = await _operated(visit, name), visit.store
    unwanted = await given.read(visit)
    present = sorted(await store.sets.labels(name, unwanted))
    if visit.visitor.session and not present:
        raise Refusal(400, "none of these domains is in the set")
    if visit.visitor.session and not confirm:
        named = ", ".join(present[:NAMED]) + (", …" if len(present) > NAMED else "")
        last = " The set will have none left." if len(present) == await store.sets.size(name) else ""
        raise Question(
            f"Remove {plural(len(present))} from {name}, with their labels: {named}?{last}",
            "Remove them",
            domains=" ".join(f"{domain}." for domain in present),
        )
    await store.sets.remove(name, present)
    location = url("/set", name=name) if await store.sets.exists(name) else "/"
    return Done({"removed": len(present)}, location, f"Removed {plural(len(present))}.")


async def _operated(visit: Visit, typed: str) -> str:
    name = typed if typed in visit.visitor.roles else await stored_name(visit.store, typed)
    visit.require_operator(name)
    return name


async def _add(visit: Visit, name: str, wanted: Members, existing: bool) -> Done[Added]:
    remarks: list[str] = []
    as_new = visit.visitor.is_admin and not existing
    added = await add_members(visit.store, name, wanted, remarks.append if as_new else None)
    notice = f"Added {plural(added, 'new domain')}."
    if remarks:
        notice += " An earlier set had this name. Its runs and users are not this set's."
    return Done({"added": added}, url("/set", name=name), notice)
