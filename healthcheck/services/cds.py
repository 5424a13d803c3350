"""The DS changes that the domains of a run ask for, and for how long they have done so."""

from msgspec import Struct

from healthcheck.model.dns import DsChange, DsRefusal
from healthcheck.model.reason import code_of, in_words
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.report.reading import require_results
from healthcheck.store import Store

MARK = b'"ds_change"'  # few results have one, and the others need no decoding


class DsRequest(Struct):
    domain: str
    action: str
    reason: str | None  # the code of a refusal
    explanation: str | None
    ds: tuple[str, ...]
    authenticated: bool
    stable_since: float  # when the first of the unbroken line of results with this verdict was begun
    stable_runs: int


async def ds_requests(store: Store, run: Run) -> list[DsRequest]:
    """In the order of their domains. Raises BadInput if the run has lost its results."""
    require_results(run)
    requests: dict[str, DsRequest] = {}
    changes: dict[str, DsChange] = {}
    async for bodies in store.results.raw(run.testrun):
        for result in (store.results.decode(body) for body in bodies if MARK in body):
            if change := _change_in(result):
                changes[result.domain], requests[result.domain] = change, _request(result, change)
    require_results(await store.runs.find(str(run.testrun)))  # it may have been archived meanwhile
    for earlier in reversed([each for each in await store.runs.all() if each.testrun < run.testrun]):
        if not changes or (earlier.domainset == run.domainset and not earlier.has_results):
            break  # what an archived run saw is not known
        for domain, result in (await store.results.get_many(earlier.testrun, changes)).items():
            seen = _change_in(result)
            if seen == changes[domain]:
                requests[domain].stable_since = min(requests[domain].stable_since, result.start)
                requests[domain].stable_runs += 1
            elif result.dns and not (seen and _is_unmeasured(seen) and seen.ds == changes[domain].ds):
                del changes[domain]
    return list(requests.values())


def _change_in(result: Result) -> DsChange | None:
    return result.dns.ds_change if result.dns else None


def _is_unmeasured(change: DsChange) -> bool:
    """By its reason, since a stored result may call such a change refused."""
    return code_of(change.reason or "") == DsRefusal.NOT_MEASURED


def _request(result: Result, change: DsChange) -> DsRequest:
    code, words = (code_of(change.reason), in_words(change.reason)) if change.reason else (None, None)
    action = "unmeasured" if _is_unmeasured(change) else change.action
    return DsRequest(result.domain, action, code, words, change.ds, change.authenticated, result.start, 1)
