"""One domain: what was found, what to do about it, and its history."""

from contextlib import suppress
from typing import Annotated

from msgspec import Meta, json

from healthcheck.dashboard.refusal import NotExamined, Refusal
from healthcheck.dashboard.routing import Limit, Offset, Routes, Text, page_of
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.common import RunInfo, as_stored, info
from healthcheck.dashboard.views.explained import Explained, explain
from healthcheck.model.cause import Cause
from healthcheck.model.followup import Waiver
from healthcheck.names import normalise
from healthcheck.report.coverage import Scope
from healthcheck.report.history import Step, Verdict, history, verdict_of
from healthcheck.report.private import without_optout_reasons
from healthcheck.report.ranking import fix_id, out_of_service
from healthcheck.report.run_report import Page
from healthcheck.services.followup import waivers_in_force

routes = Routes()


class DomainPage(Explained):
    run: RunInfo
    verdict: Verdict
    scores: dict[str, int | None]
    labels: dict[str, str]
    history: Page[Step]
    rechecked_in: int | None  # the last recheck of this run that has the domain
    waived: list[str]  # the ids of those of its causes that are


@routes.page("/domain", "domain")
async def domain(
    visit: Visit,
    name: Text,
    run: Annotated[int, Meta(ge=0, lt=10**18)] | None = None,
    offset: Offset = 0,
    limit: Limit = 20,
) -> DomainPage:
    """In the newest run that has it, unless another is named."""
    store, catalogue, name = visit.store, visit.catalogue, normalise(as_stored(name))
    runs = {each.testrun: each for each in await visit.runs()}
    if run is not None and run not in runs:
        with suppress(Refusal):  # a recheck is in no list of runs
            runs[run] = await visit.run(str(run))
    steps = (await history(store, catalogue, name, runs.values()))[::-1]
    shown = next((runs[step.run] for step in steps if run in (None, step.run)), None)
    if shown is None or (result := await store.results.get(shown.testrun, name)) is None:
        for domainset in await visit.set_names() if run is None else ():
            if await store.sets.labels(domainset, [name]):
                raise NotExamined(name, domainset)
        raise Refusal(404, f"no {'' if run is None else 'such '}run that you may see has a result for {name}")
    if not visit.visitor.sees_all:
        result = store.results.decode(without_optout_reasons(json.encode(result)))
    scope = Scope(shown, catalogue)
    rechecks = [
        each.testrun for each in await store.runs.all(rechecks=True) if each.recheck_of == shown.testrun
    ]
    rechecked = await store.results.history(name, rechecks)
    waivers = await waivers_in_force(store, shown.domainset)
    return {
        **explain(result, catalogue, _fix_id, shown.collect),
        "run": info(shown),
        "verdict": verdict_of(result, scope),
        "scores": scope.scorer(result)._asdict(),
        "labels": await store.labels.of_domain(shown, name),
        "history": page_of(steps, offset, limit),
        "rechecked_in": rechecked[-1].testrun if rechecked else None,
        "waived": [
            _fix_id(cause)
            for cause in result.causes or ()
            if any(_covers(waiver, name, cause) for waiver in waivers)
        ],
    }


def _covers(waiver: Waiver, domain: str, cause: Cause) -> bool:
    target = domain if waiver.kind == "domain" else cause.operator
    return waiver.target == target and waiver.cause in (None, cause.id)


def _fix_id(cause: Cause) -> str:
    return fix_id(cause, next(iter(out_of_service(cause)), ""))
