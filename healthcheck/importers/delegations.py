"""The delegations and apex of a zone, picked from the records of a file or a transfer."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from healthcheck.errors import BadInput
from healthcheck.importers.masterfile import Record
from healthcheck.importers.progress import ProgressReporter
from healthcheck.importers.spool import Spool
from healthcheck.names import is_within, lineage, normalise, parent_of
from healthcheck.store.repositories.imported import FIRST_SERVER

_EPOCH = re.compile(r"\bEPOCH ([0-9]{1,12})\b")


@dataclass(frozen=True)
class ZoneCopy:
    apex: str
    generated: int | None
    delegations: Spool
    last: str
    """The delegation that was read last."""

    def require(self, flag_domains: Iterable[str], where: str) -> None:
        if missing := [flag for flag in flag_domains if flag not in self.delegations]:
            raise BadInput(f"{where} lacks the flag domain {', '.join(missing)}, so it may not be whole")


def copy_of(records: Iterable[Record], where: str, spool: Spool, reporter: ProgressReporter) -> ZoneCopy:
    apex: str | None = None
    generated: int | None = None
    last = ""

    def owners() -> Iterator[tuple[str, dict[str, str]]]:
        nonlocal apex, generated, last
        for (owner, kind), group in groupby(records, itemgetter(0, 1)):
            texts = [record.data for record in group]
            if kind == "NS":
                try:
                    last = _domain(owner)
                    yield last, {FIRST_SERVER: min(map(str.lower, texts)).rstrip(".")}
                except BadInput as cause:
                    reporter.say(f"{where}: left out {owner[:80]!r}: {cause}")
            elif kind == "SOA":
                try:
                    name = normalise(owner)
                except BadInput as cause:
                    raise BadInput(f"{where}: the SOA record's name is unusable: {cause}") from None
                if apex not in (None, name):
                    raise BadInput(f"{where} holds more than one zone: {apex} and {name}")
                apex = name
            elif kind == "TXT" and owner.lower() == apex and (epoch := _EPOCH.search("\n".join(texts))):
                generated = int(epoch[1])

    spool.add(owners())
    if apex is None:
        raise BadInput(f"{where} has no SOA record, so it is no zone. For a list, use `healthcheck set add`")
    spool.discard(apex)
    for name, _ in spool:
        if parent_of(name) != apex and (cause := _why_not_delegated(name, apex, spool)):
            spool.discard(name)
            reporter.say(f"{where}: left out {name!r}: {cause}")
    if not len(spool):
        raise BadInput(f"{where} has no delegations below {apex}")
    return ZoneCopy(apex, generated, spool, last)


def _domain(owner: str) -> str:
    name = normalise(owner)
    if name[0] == "_":  # nor does CouchDB take such an id
        raise BadInput("it names a service, not a domain")
    return name


def _why_not_delegated(name: str, apex: str, spool: Spool) -> str | None:
    if not is_within(name, apex):
        return f"it is outside {apex}"
    ancestors = lineage(name)
    above = (other for other in ancestors[1 : ancestors.index(apex)] if other in spool)
    return next((f"it lies below the delegation {other}" for other in above), None)
