"""Copying a whole store, for those who outgrow one machine."""

from collections.abc import Callable
from itertools import groupby

from msgspec import json

from healthcheck.errors import BadInput
from healthcheck.store.backends.documents import pages, write
from healthcheck.store.repositories import Store
from healthcheck.store.repositories.run_databases import MARKER, OWN_NAMES, shared_name
from healthcheck.store.repositories.runs import COUNTER
from healthcheck.store.versions import FORMAT

COPYING = "copying"  # in misc, from the start of a copy to its end
NOT_COPIED = (COPYING, FORMAT, MARKER, "identity", "worker-")  # they tell of the source and of who uses it


async def size(store: Store) -> int:
    return sum([await store.database(name).count() for name in await _names(store)])


async def copy(source: Store, target: Store, progress: Callable[[int], object]) -> None:
    """The target must be empty, or hold an unfinished copy, which is then done again."""
    misc = target.database("misc")
    runs = await source.runs.all(rechecks=True)
    if running := [run.testrun for run in runs if run.in_progress]:
        raise BadInput(f"run {running[0]} is in progress; let it end or cancel it, and then copy")
    marker = json.encode({"source": str(source.path.resolve() if source.path else source.where)})
    unfinished = (await misc.get([COPYING])).get(COPYING) == marker
    if not unfinished and (await size(target) or await misc.read(COUNTER)):
        raise BadInput(f"{target.where} already holds a store; copy to another server or prefix")
    await write(misc, {COPYING: marker})
    # The counter goes first, so that no number is used twice, and runs last, so that none is half there.
    async for rows in pages(source.database("misc")):
        await write(misc, {id: body for id, body in rows if not id.startswith(NOT_COPIED)})
    for run in runs:
        await target.run_databases.reserve(run.testrun, await source.results.count(run.testrun))
    for name in sorted(await _names(source), key=lambda name: name == "testrun"):
        async for rows in pages(source.database(name)):
            await _write(target, shared_name(name), rows)
            progress(len(rows))
    await misc.delete([COPYING])


async def _write(target: Store, name: str, rows: list[tuple[str, bytes]]) -> None:
    """A run that has databases of its own in one store may share them in the other."""
    for run, same in groupby(rows, lambda row: row[0].partition("-")[0] if name in OWN_NAMES else ""):
        database = await target.run_databases.of(name, int(run)) if run.isdecimal() else target.database(name)
        await write(database, dict(same))


async def require_whole(store: Store) -> None:
    if await store.database("misc").get([COPYING]):
        raise BadInput(
            f"the copy into {store.where} is unfinished; wait for `healthcheck store copy`, or run it again"
        )


async def _names(store: Store) -> list[str]:
    return [name for name in await store.backend.names() if name != "misc"]
