"""Filling, thinning and sampling sets."""

import random
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from healthcheck.config.importers import Input
from healthcheck.errors import BadInput
from healthcheck.importers.lists import LineCounts, ListFormat, read_lists
from healthcheck.importers.progress import ProgressReporter
from healthcheck.importers.spool import Spool
from healthcheck.names import is_within
from healthcheck.store import Store
from healthcheck.store.repositories.imported import ImportedZone
from healthcheck.store.repositories.labels import Labels
from healthcheck.store.repositories.snapshot import Changes, paired

BATCH = 2000


@dataclass(frozen=True)
class SetChange:
    """`changed`, `unchanged` and `repeated` add up to the tally's names."""

    changed: int
    unchanged: int
    tally: LineCounts

    @property
    def repeated(self) -> int:
        return self.tally.names - self.changed - self.unchanged


async def add_members(
    store: Store, name: str, members: dict[str, dict[str, str]], *, all_new: bool = False
) -> int:
    """Add domains and count the new ones. A known domain keeps the labels that are not given anew."""
    known = {} if all_new else await store.sets.labels(name, members)
    new = {domain: labels for domain, labels in members.items() if domain not in known}
    await store.sets.add(name, new | _relabelled(known, members))
    return len(new)


async def add_to_set(
    store: Store,
    name: str,
    arguments: Sequence[str],
    limits: Input,
    form: ListFormat,
    reporter: ProgressReporter,
) -> SetChange:
    add = partial(add_members, store, name, all_new=not await store.sets.size(name))
    with read_lists(arguments, limits, form, reporter) as (spool, tally):
        return await _in_batches(add, spool, tally, f"Adding to {name}", reporter)


async def label_set(
    store: Store,
    name: str,
    arguments: Sequence[str],
    limits: Input,
    form: ListFormat,
    reporter: ProgressReporter,
) -> SetChange:
    """Give members the lists' labels. `unchanged` counts the domains that are not members."""

    async def label(batch: Labels) -> int:
        members = await store.sets.labels(name, batch)
        await store.sets.add(name, _relabelled(members, batch))
        return len(members)

    await size_of(store, name)
    with read_lists(arguments, limits, form, reporter) as (spool, tally):
        if not any(labels for _, labels in spool):
            raise BadInput("there are no labels to attach: they are the columns beside the domains")
        return await _in_batches(label, spool, tally, f"Labelling {name}", reporter)


def _relabelled(known: Labels, given: Labels) -> Labels:
    """The known domains whose labels change. A label's name is the same in any case."""
    changed = {}
    for domain, old in known.items():
        spelling = {name.casefold(): name for name in old}
        new = old | {spelling.get(name.casefold(), name): value for name, value in given[domain].items()}
        if new != old:
            changed[domain] = new
    return changed


async def replace_set(
    store: Store,
    name: str,
    arguments: Sequence[str],
    limits: Input,
    form: ListFormat,
    reporter: ProgressReporter,
) -> SetChange:
    """Afterwards the set holds just these domains, with just these labels."""
    members = ([(m.domain, m.labels) for m in page] async for page in store.sets.members(name))
    with read_lists(arguments, limits, form, reporter) as (spool, tally):
        total, added = len(spool), 0
        with reporter.progress(f"Adding to {name}", total, "domains") as advance:
            async for pairs in paired(members, spool):
                await store.sets.add(
                    name, {d: new for d, old, new in pairs if new is not None and new != old}
                )
                await store.sets.remove(name, [domain for domain, _, new in pairs if new is None])
                added += sum(old is None for _, old, _ in pairs)
                advance(sum(new is not None for _, _, new in pairs))
    return SetChange(added, total - added, tally)


async def remove_from_set(
    store: Store,
    name: str,
    arguments: Sequence[str],
    limits: Input,
    form: ListFormat,
    reporter: ProgressReporter,
) -> SetChange:
    await size_of(store, name)
    with read_lists(arguments, limits, form, reporter) as (spool, tally):
        remove = partial(store.sets.remove, name)
        return await _in_batches(remove, spool, tally, f"Removing from {name}", reporter)


async def _in_batches(
    change: Callable[[Labels], Awaitable[int]],
    spool: Spool,
    tally: LineCounts,
    title: str,
    reporter: ProgressReporter,
) -> SetChange:
    """`change` gives the number of a batch's domains that count as changed."""
    total, changed, domains = len(spool), 0, iter(spool)
    with reporter.progress(title, total, "domains") as advance:
        while batch := dict(islice(domains, BATCH)):
            changed += await change(batch)
            advance(len(batch))
    return SetChange(changed, total - changed, tally)


async def size_of(store: Store, name: str) -> int:
    """Raises BadInput if there is no such set."""
    if size := await store.sets.size(name):
        return size
    raise BadInput(f"there is no set {name!r}; `healthcheck set list` shows those there are")


async def follow_zone(
    store: Store, name: str, apex: str, delegations: Spool, reporter: ProgressReporter
) -> Changes:
    """Make the set's members below the apex those of the zone. Others, and all labels, stay as they are."""
    changes = Changes()
    members = ([(domain, True) for domain in page] async for page in store.sets.domains(name))
    with reporter.progress(f"Updating {name}", len(delegations), "domains") as advance:
        async for pairs in paired(members, delegations):
            came = [domain for domain, old, _ in pairs if old is None]
            went = [d for d, _, new in pairs if new is None and d != apex and is_within(d, apex)]
            await store.sets.add(name, {domain: {} for domain in came})
            await store.sets.remove(name, went)
            changes.came += len(came)
            changes.went += len(went)
            advance(sum(new is not None for _, _, new in pairs))
    return changes


async def sample(
    store: Store, name: str, amount: str, source: str | None, seed: str, reporter: ProgressReporter
) -> tuple[int, int]:
    """Make a new set from the set `source`, or with None from the imported zone. Returns both sizes."""
    if await store.sets.size(name):
        raise BadInput(f"the set {name!r} exists. Delete it, or give the sample another name")
    total = await ImportedZone(store).size() if source is None else await size_of(store, source)
    if not total:
        raise BadInput("no zone has been imported; see `healthcheck zone import`")
    count = wanted = _count(amount, total)
    left, chance = total, random.Random(seed).random
    with reporter.progress("Sampling", total, "domains") as advance:
        async for page in ImportedZone(store).domains() if source is None else store.sets.domains(source):
            chosen: dict[str, dict[str, str]] = {}
            for domain in page:  # Knuth's Algorithm S: an exact count, in one pass and flat memory
                if wanted and chance() * left < wanted:
                    chosen[domain] = {}
                    wanted -= 1
                left -= 1
            if source is not None:
                chosen |= await store.sets.labels(source, chosen)
            await store.sets.add(name, chosen)
            advance(len(page))
    return count - wanted, total


def _count(amount: str, total: int) -> int:
    if re.fullmatch(r"[0-9]{1,12}", amount):
        count = int(amount)
    elif re.fullmatch(r"[0-9]{0,3}\.?[0-9]+ ?%", amount) and float(amount[:-1]) <= 100:
        count = round(total * float(amount[:-1]) / 100)
    else:
        raise BadInput(f"a sample's size is a count such as 1000, or a share such as 2.5%, not {amount!r}")
    if not 0 < count <= total:
        raise BadInput(f"cannot take a sample of {count:,} from {total:,} domains")
    return count
