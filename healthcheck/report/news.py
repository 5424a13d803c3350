"""A run in a few numbers, for monitoring, and what is new since the run before."""

from msgspec import Struct
from msgspec.structs import replace

from healthcheck.errors import BadInput
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run, State
from healthcheck.report.changes import Kind
from healthcheck.report.diff import Group, compare, previous
from healthcheck.report.reports import Reports
from healthcheck.report.summary import Figure, Summary
from healthcheck.store import Store

SERVICES = "dns", "mail", "web"
MOST_GROUPS, MOST_DOMAINS = 100, 20


class Health(Struct):
    """The counts of `levels`, and those of each service in `impact`, add up to `domains`."""

    domains: int
    impact: dict[str, dict[str, int]]
    levels: dict[str, int]
    scores: dict[str, float | None]


class News(Struct):
    id: str
    run: int
    set: str
    state: State
    queued_at: float
    finished_at: float | None
    health: Health
    previous: int | None = None  # the run that it is compared with
    changed: dict[Kind, int] = {}  # domains
    new: list[Group] = []


def health_of(summary: Summary) -> Health:
    impact = {service: _counts(summary.figures[f"impact-{service}"], "none") for service in SERVICES}
    return Health(
        summary.domains, impact, _counts(summary.figures["worst-level"], "inapplicable"), summary.scores
    )


def _counts(figure: Figure, inapplicable: str) -> dict[str, int]:
    counts = {row.value.lower(): row.count for row in figure.rows}
    return counts | {inapplicable: figure.inapplicable, "unmeasured": figure.unmeasured}


async def news_of(store: Store, catalogue: Catalogue, run: Run, id: str) -> News:
    health = health_of((await Reports(store, catalogue).open(run)).summary)
    news = News(id, run.testrun, run.domainset, run.state, run.queued_at, run.finished_at, health)
    try:
        before = await previous(store, run)
    except BadInput:  # it is the set's first
        return news
    diff = await (await compare(store, catalogue, before, run)).diff(list_persisting=False)
    new = [
        replace(each, domains=each.domains[:MOST_DOMAINS]) for each in diff.changes[Kind.NEW][:MOST_GROUPS]
    ]
    return replace(news, previous=before.testrun, changed=diff.domains, new=new)
