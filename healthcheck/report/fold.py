"""One pass over a run's results gives its figures, its fix list and their index."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from pyroaring import BitMap

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run
from healthcheck.report.coverage import Scope
from healthcheck.report.figures.all import QUESTIONS
from healthcheck.report.index import SEEN_CHUNK, SERVER_FIGURES, Index, cause_key, operator_key
from healthcheck.report.questions import Domain
from healthcheck.report.ranking import Entry, FixKey, Ranking, current_id
from healthcheck.report.reading import batches
from healthcheck.report.summary import Summary
from healthcheck.report.tally import Tally
from healthcheck.store import Store

Progress = Callable[[int], object]


async def fold(
    store: Store, run: Run, catalogue: Catalogue, index: Index, earlier: Index | None, progress: Progress
) -> Summary:
    """Fills `index`. `earlier` is that of the set's previous run."""
    scope = Scope(run, catalogue)
    tally, ranking, names = Tally(scope, QUESTIONS), Ranking(catalogue), []
    async for bodies in batches(store, run):
        domains = [Domain(store.results.decode(body), scope) for body in bodies]
        for position, domain in enumerate(domains, tally.size):
            ranking.add(position, domain.result)
            names.append(domain.result.domain)
        tally.add(domains)
        progress(len(domains))
    await index.names.extend(names)

    groups: defaultdict[str, BitMap] = defaultdict(BitMap)
    first_seen = await _carry_seen(ranking.keys(), run.testrun, earlier, index, catalogue)
    await index.fixes.extend(_noting_keys(ranking.entries(first_seen, run.testrun), groups))

    summary = tally.summary()
    groups.update(tally.groups())
    index.groups.buckets = 1 + len(groups) // 1000 + tally.size // 2000
    await index.groups.write(groups)
    await index.servers.extend(tally.commonest(SERVER_FIGURES))
    return summary


def _noting_keys(entries: Iterable[Entry], groups: defaultdict[str, BitMap]) -> Iterator[Entry]:
    for position, entry in enumerate(entries):
        groups[cause_key(entry.keys[0].cause)].add(position)
        for key in entry.keys:
            groups[operator_key(key.operator)].add(position)
        yield entry


async def _carry_seen(
    keys: Iterable[FixKey], run: int, earlier: Index | None, index: Index, catalogue: Catalogue
) -> dict[FixKey, int]:
    """Hand on all that the set's runs have seen, so that deleting the old ones loses nothing."""
    first_seen: dict[FixKey, int] = {}
    short_chunk: list[tuple[str, int]] = []
    if earlier:
        by_id = {key.id: key for key in keys}
        async for _, chunk in earlier.seen.chunks():
            for id, first in chunk:
                if key := by_id.get(id) or by_id.get(current_id(id, catalogue)):
                    first_seen.setdefault(key, first)  # the oldest come first
            if len(chunk) == SEEN_CHUNK:
                await index.seen.extend(chunk)
            else:
                short_chunk = chunk
    await index.seen.extend(chain(short_chunk, ((k.id, run) for k in keys if k not in first_seen)))
    return first_seen
