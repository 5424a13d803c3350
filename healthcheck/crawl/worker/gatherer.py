"""The part of the engine's `Gatherer` that a worker calls."""

from collections.abc import Sequence
from typing import NoReturn, Protocol

from healthcheck.crawl.operators import Admit
from healthcheck.model.look import Look
from healthcheck.model.optout import OptOut
from healthcheck.model.run import Run


class Gatherer(Protocol):
    async def ready(self) -> None: ...

    async def look(self, domain: str, run: Run, earlier: Look | None, admit: Admit, /) -> Look: ...

    def objection(self, run: Run, /) -> str | None: ...

    def obey(self, optouts: list[OptOut], /) -> None: ...

    def trouble(self) -> str | None: ...

    async def give_up(self) -> NoReturn: ...

    def gaps(self) -> Sequence[str]: ...
