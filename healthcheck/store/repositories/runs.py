"""The record of each run, and the counter that numbers them."""

from collections.abc import Callable, Collection, Iterable

from msgspec import Struct, json

from healthcheck.errors import BadInput
from healthcheck.model.run import Run, State
from healthcheck.store.backends.documents import Database, pages, require_stored, update

COUNTER = "testruncounter"
FINISHED: tuple[State, ...] = ("finished", "archiving", "archived")
IN_PROGRESS: tuple[State, ...] = ("enqueueing", "running")

_decode = json.Decoder(Run, strict=False).decode


class Counter(Struct):
    counter: int


def latest(runs: Collection[Run], prefer: Collection[State] = ()) -> Run | None:
    """The newest finished run, unless there is one in a state that is preferred, as for cancelling."""
    found = [run for run in runs if run.state in prefer] or [run for run in runs if run.state in FINISHED]
    return max(found, key=lambda run: run.testrun, default=None)


class Runs:
    def __init__(self, database: Database, misc: Database) -> None:
        self._database, self._misc = database, misc

    async def next_number(self) -> int:
        """Racers on a cluster write equal bodies, so the counter never forks, and one gets each number."""

        def step(body: bytes | None) -> bytes:
            return json.encode(
                Counter(json.decode(body, type=Counter, strict=False).counter + 1 if body else 1)
            )

        while True:
            number = json.decode(await update(self._misc, COUNTER, step) or b"", type=Counter).counter
            if await self.get(number) is None:  # a restored counter may be older than the runs
                return number

    async def add(self, run: Run) -> None:
        require_stored(await self._database.add({str(run.testrun): json.encode(run)}))

    async def get(self, number: int) -> Run | None:
        return (await self.get_many([number])).get(number)

    async def get_many(self, numbers: Iterable[int]) -> dict[int, Run]:
        found = await self._database.get([str(number) for number in numbers])
        return {run.testrun: run for run in map(_decode, found.values())}

    async def all(self, rechecks: bool = False) -> list[Run]:
        """Oldest first. A recheck covers a part of its set, so it is no latest run and in no trend."""
        runs = [_decode(body) async for rows in pages(self._database) for _, body in rows]
        runs = [run for run in runs if rechecks or run.recheck_of is None]
        return sorted(runs, key=lambda run: run.testrun)

    async def find(self, text: str, domainset: str | None = None, prefer: Collection[State] = ()) -> Run:
        """The run that a user means by a number or `latest`, in one set if that is named."""
        if text == "latest":
            runs = [run for run in await self.all() if domainset in (None, run.domainset)]
            if run := latest(runs, prefer):
                return run
            of_set = "" if domainset is None else f" of the set {domainset!r}"
            if runs:
                raise BadInput(f"no run{of_set} has finished; run {runs[-1].testrun} is {runs[-1].state}")
            raise BadInput(
                f"there are no runs{of_set} yet; `healthcheck scan` or `healthcheck enqueue` makes one"
            )
        if not text.isdecimal() or len(text) > 18:
            raise BadInput(f"a run is a number or `latest`, not {text!r}")
        if (run := await self.get(int(text))) is None:
            raise no_such_run(int(text))
        if domainset not in (None, run.domainset):
            raise BadInput(f"run {run.testrun} is of the set {run.domainset!r}, and not of {domainset!r}")
        return run

    async def change(self, number: int, change: Callable[[Run], Run | None]) -> Run:
        """Apply `change` atomically, and give the run as it then is. None leaves the run as it is."""

        def apply(body: bytes | None) -> bytes | None:
            run = change(_decode(body)) if body else None
            return json.encode(run) if run else None

        if (body := await update(self._database, str(number), apply)) is None:
            raise no_such_run(number)
        return _decode(body)

    async def remove(self, number: int) -> None:
        await self._database.delete([str(number)])


class NoSuchRun(BadInput):
    pass


def no_such_run(number: int) -> NoSuchRun:
    return NoSuchRun(f"there is no run {number}; `healthcheck run list` shows those that exist")
