"""What changed from one run to another."""

from typing import Annotated

from msgspec import Meta, structs

from healthcheck.dashboard.refusal import missing
from healthcheck.dashboard.routing import RUN, Routes, Text
from healthcheck.dashboard.site import Visit
from healthcheck.dashboard.views.common import Heading, Labels, heading, label_pairs
from healthcheck.errors import BadInput
from healthcheck.model.run import Run
from healthcheck.report.diff import Diff, compare, previous
from healthcheck.report.group_diff import GroupChanges, GroupedDiff, diff_of

routes = Routes()


class DiffAnswer(Heading):
    """`diff` is as in `healthcheck diff --format json`, whose `groups` stand beside it."""

    earlier: Heading
    diff: Diff
    groups: list[GroupChanges] | None


@routes.api("GET", f"{RUN}/diff")
async def diff(
    visit: Visit,
    run: str,
    since: Annotated[str, Meta(pattern="^(previous|[0-9]{1,18})$")] = "previous",
    by: Text = "",
    label: Labels = [],  # noqa: B006
    all: bool = False,
) -> DiffAnswer:
    """What has changed `since` another run. `all` lists the domains of persisting problems too."""
    later = await visit.report(run)
    earlier = await visit.report(await _previous(visit, later.run) if since == "previous" else since)
    async with visit.site.comparing:
        changes = await compare(visit.store, visit.catalogue, earlier.run, later.run)
        found = await diff_of(changes, visit.catalogue, by, label_pairs(label), list_persisting=all)
    return {
        **heading(later),
        "earlier": heading(earlier),
        "diff": Diff(*structs.astuple(found)[: len(Diff.__struct_fields__)]),
        "groups": found.groups if isinstance(found, GroupedDiff) else None,
    }


async def _previous(visit: Visit, run: Run) -> str:
    try:
        return str((await previous(visit.store, run)).testrun)
    except BadInput:
        raise missing("earlier run of the set") from None
