"""Sets of domains: making, filling, thinning, sampling and deleting them."""

import hashlib
import os
import re
import secrets
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from healthcheck.config import Settings
from healthcheck.errors import BadInput
from healthcheck.importers import sets
from healthcheck.importers.cells import domain_in
from healthcheck.importers.lists import ListFormat
from healthcheck.importers.progress import ProgressReporter
from healthcheck.importers.sets import SetChange
from healthcheck.importers.source import STDIN
from healthcheck.report.render.escaping import printable
from healthcheck.services import Confirm
from healthcheck.store import Store
from healthcheck.store.maintenance.set_names import Say, delete_set, take_name, tidy_name

Members = dict[str, dict[str, str]]  # domain: labels


async def stored_name(store: Store, typed: str) -> str:
    """The name that a set has or would get, which changes nothing in the store."""
    return await tidy_name(store, typed)


async def add_lists(
    store: Store,
    settings: Settings,
    typed: str,
    lists: Sequence[str],
    form: ListFormat,
    reporter: ProgressReporter,
) -> tuple[str, SetChange]:
    """Add files and domains to a set, which is made if need be. Gives its name as it is stored."""
    name = await take_name(store, typed, reporter.say)
    for other in await store.sets.names() if not await store.sets.exists(name) else ():
        if other.casefold() == name.casefold():
            reporter.say(f"{name} is a new set beside {other}, since case matters in a set's name.")
    return name, await sets.add_to_set(store, name, lists, settings.input, form, reporter)


async def remove_lists(
    store: Store,
    settings: Settings,
    name: str,
    lists: Sequence[str],
    form: ListFormat,
    reporter: ProgressReporter,
) -> SetChange:
    return await sets.remove_from_set(store, name, lists, settings.input, form, reporter)


async def label(
    store: Store,
    settings: Settings,
    name: str,
    lists: Sequence[str],
    form: ListFormat,
    reporter: ProgressReporter,
) -> SetChange:
    """Attach the lists' labels to the set's members, for its coming runs."""
    return await sets.label_set(store, name, lists, settings.input, form, reporter)


async def add_members(store: Store, name: str, members: Members, say: Say | None) -> int:
    """Add domains that are read already, and give the number of new ones.

    With `say`, a set that has no members is a new one, and inherits no runs or users of an earlier.
    """
    if say:
        await take_name(store, name, say)
    return await sets.add_members(store, name, members)


async def for_lists(
    store: Store, settings: Settings, lists: Sequence[str], form: ListFormat, reporter: ProgressReporter
) -> tuple[str, SetChange]:
    """The set of a scan of files and domains. Nothing tells one pipe from the next, so each gets its own."""
    sources = [str(Path(one).resolve()) if os.path.exists(one) else _without_password(one) for one in lists]
    typed = f"stdin@{secrets.token_hex(3)}" if STDIN in lists else _name_for(sources)
    name = await take_name(store, typed, reporter.say)
    return name, await sets.replace_set(store, name, lists, settings.input, form, reporter)


async def for_domains(store: Store, entries: Iterable[str], say: Say) -> str:
    """The set of a scan of domain names or URLs, none of which is taken for a file."""
    domains = sorted(set(map(_domain_in, entries)))
    if not domains:
        raise BadInput("give at least one domain")
    name = await take_name(store, _name_for(domains), say)
    for first in range(0, len(domains), sets.BATCH):
        await add_members(store, name, {domain: {} for domain in domains[first : first + sets.BATCH]}, None)
    return name


async def sample(
    store: Store, typed: str, amount: str, source: str | None, seed: str, reporter: ProgressReporter
) -> tuple[str, int, int]:
    """Draw a new set from another, or with None from the imported zone. Gives its name and both sizes."""
    name = await take_name(store, typed, reporter.say)
    return name, *await sets.sample(store, name, amount, source, printable(seed), reporter)


async def delete(store: Store, name: str, confirm: Confirm, reporter: ProgressReporter) -> int:
    """Delete the set, and give the size that it had."""
    size = await sets.size_of(store, name)
    for run in await store.runs.all(rechecks=True):
        if run.domainset == name and run.in_progress:
            raise BadInput(f"run {run.testrun} of the set {name!r} is in progress. Cancel it, or wait")
    confirm(f"Delete the set {name} of {size:,} domains?")
    with reporter.progress(f"Deleting {name}", size, "domains") as advance:
        await delete_set(store, name, advance)
    return size


def _name_for(sources: Collection[str]) -> str:
    """A set's name that is the same for the same files or domains, so that their runs can be compared."""
    digest = hashlib.sha256(repr(sorted(sources)).encode()).hexdigest()[:6]
    return f"{printable(Path(min(sources)).name)[:80].strip()}@{digest}"


def _domain_in(entry: str) -> str:
    try:
        return domain_in(entry)
    except BadInput as cause:
        raise BadInput(f"{_without_password(entry)[:80]!r} is no domain name: {cause}") from None


def _without_password(url: str) -> str:
    return re.sub(r"://[^:/]*:.+@", "://", url)
