"""Opening the store that the settings name, and copying it into another."""

from contextlib import AbstractAsyncContextManager

from msgspec.structs import replace

from healthcheck import store
from healthcheck.config import Settings
from healthcheck.config.store import Store as StoreSettings
from healthcheck.importers.progress import ProgressReporter
from healthcheck.model.result import Result
from healthcheck.store import Store
from healthcheck.store.maintenance import copying


def open_store(
    settings: StoreSettings, *, reading: bool = False, seeking: str | None = None
) -> AbstractAsyncContextManager[Store]:
    """The store, whose older results get their causes as they are read."""
    return store.open_store(settings, reading=reading, seeking=seeking, complete=_add_causes)


def _add_causes(result: Result) -> None:
    if result.causes is None:
        from healthcheck.engine.checks.causes.attribution import causes_of

        result.causes = causes_of(result)


async def copy_store(settings: Settings, target: str, reporter: ProgressReporter) -> None:
    """Copy all into the empty store at that path or URL."""
    async with (
        open_store(settings.store, seeking="data to copy") as source,
        store.open_store(replace(settings.store, url=target), copying_into=True) as copy,
    ):
        counts: list[int] = []
        with reporter.progress("Copying", await copying.size(source), "documents") as advance:

            def copied(count: int) -> None:
                counts.append(count)
                advance(count)

            await copying.copy(source, copy, copied)
    reporter.say(f"Copied {sum(counts):,} documents from {source.where} to {copy.where}.")
