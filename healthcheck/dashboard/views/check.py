"""A check on demand. The API waits for it, while a browser is shown its progress."""

import asyncio
import time
from typing import Annotated, NotRequired, cast

from aiohttp import web
from msgspec import Meta, Struct

from healthcheck.config.crawl import Collector
from healthcheck.dashboard.checks import Started
from healthcheck.dashboard.refusal import Refusal
from healthcheck.dashboard.rendering import VISITOR, html_page, redirect, url
from healthcheck.dashboard.routing import SITE, Call, Data, Routes, Text, View, posted
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.explained import Explained, explain
from healthcheck.errors import BadInput
from healthcheck.model.catalogue import Catalogue
from healthcheck.services.checks import CheckOutcome, parse_request
from healthcheck.services.policies import Objection, Policy, policy_names

routes = Routes()


class Asked(Struct):
    domain: Annotated[str, Meta(min_length=1, max_length=1000, examples=["example.org"])]
    ns: Annotated[list[Text], Meta(max_length=64, description="NAME[/IP], for an undelegated test")] = []
    ds: Annotated[list[Text], Meta(max_length=16, description="TAG,ALGORITHM,TYPE,DIGEST")] = []
    collect: list[Collector] = []
    policy: Text | None = None

    def start(self, visit: Visit) -> tuple[str, asyncio.Task[CheckOutcome]]:
        _require_right(visit)
        policy = None if self.policy is None else Policy.named(self.policy, visit.settings, visit.catalogue)
        request = parse_request(self.domain, self.ns, self.ds, policy=policy, collect=self.collect)
        return request.domain, visit.site.checks.start(visit.visitor, request)


class Checked(Explained):
    """The last three are there under a policy. `accepted` is null if too little could be measured."""

    policy: NotRequired[str]
    accepted: NotRequired[bool | None]
    reasons: NotRequired[list[Objection]]


def _require_right(visit: Visit) -> None:
    if not visit.visitor.may_check:
        raise Refusal(403, "checks on demand need a right, which `healthcheck user grant --checks` gives")


def _checked(outcome: CheckOutcome, catalogue: Catalogue) -> Checked:
    checked = cast(Checked, explain(outcome.result, catalogue, lambda cause: cause.id))
    if decision := outcome.decision:
        checked.update(
            {"policy": decision.policy, "accepted": decision.accepted, "reasons": decision.reasons}
        )
    return checked


@routes.api("POST", "/check")
async def check(visit: Visit, asked: Asked) -> Checked:
    """Examine one domain now. Nothing is stored."""
    _, task = asked.start(visit)
    return _checked(await task, visit.catalogue)


@Call
async def _form(visit: Visit) -> Data:
    _require_right(visit)
    return {"policies": policy_names(visit.settings)}


FORM = View("/check", "check", _form, [])


@Call
async def _start(visit: Visit, asked: Asked) -> tuple[str, asyncio.Task[CheckOutcome]]:
    return asked.start(visit)


async def start(request: web.Request) -> web.Response:
    try:
        sent = await posted(request, changes=False)
        form = {name: str(sent.get(name, "")).strip() for name in Asked.__struct_fields__}
        if not form["domain"]:
            raise BadInput("name the domain to test")
        lists = {
            "ns": [server for line in form["ns"].splitlines() for server in _servers_in(line)],
            "ds": [line for line in form["ds"].splitlines() if line.strip()],
            "collect": form["collect"].split(),
        }
        domain, task = await _start(request, form | lists)
    except (Refusal, BadInput) as error:
        return await FORM.answer(request, error)
    id = request.app[SITE].checks.keep(Started(request[VISITOR].name, domain, form, task))
    return redirect(url("/check/result", id=id))


def _servers_in(line: str) -> list[str]:
    """People write a space between a name and its addresses as often as a slash."""
    name, *addresses = line.replace(",", " ").split() or [""]
    return [f"{name}/{address}" for address in addresses] or ([name] if name else [])


async def show(request: web.Request) -> web.Response:
    site = request.app[SITE]
    started = site.checks.find(request[VISITOR], request.query.get("id", ""))
    if not started.task.done():
        seconds = round(time.monotonic() - started.at)
        return html_page(request, "checking", {"domain": started.domain, "seconds": seconds})
    checked = _checked(started.task.result(), site.catalogue)
    return html_page(request, "checked", {**checked, "run": None, "again": started.form})


routes += [web.get(FORM.path, FORM.show), web.post(FORM.path, start), web.get("/check/result", show)]
