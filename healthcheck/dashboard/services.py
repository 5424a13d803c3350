from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass
from typing import Any

from healthcheck.config import Settings
from healthcheck.model.catalogue import Catalogue
from healthcheck.model.run import Run
from healthcheck.model.status import Status
from healthcheck.store import Store

Members = dict[str, dict[str, str]]  # domain: labels


@dataclass(frozen=True)
class Services:
    """What the dashboard needs from packages that it may not import."""

    settings: Settings
    store: Store
    catalogue: Catalogue
    create_run: Callable[[str, int], Awaitable[Run]]  # from a set's name and a priority
    status: Callable[[], Coroutine[Any, Any, Status]]
    domain_in: Callable[[str], str]  # a name or a URL as a user wrote it; raises BadInput
    read_list: Callable[
        [list[str] | str, bytes, str, str, str], Members
    ]  # text, file, column, sheet, encoding
    csv_of: Callable[[Iterable[Iterable[object]]], bytes]
