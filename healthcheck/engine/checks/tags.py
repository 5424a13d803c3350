"""Tags: what a check can observe, each with its level, its sentence and its remedy."""

from collections.abc import Iterable
from copy import copy
from typing import Any

from healthcheck.engine.dns.facts.zone import Server
from healthcheck.model.catalogue import Party
from healthcheck.model.finding import Level

Observation = tuple["Tag", Iterable[Server], dict[str, Any]]
Observations = Iterable[Observation]


class Tag:
    """The sentence's {fields} are the finding's arguments.

    The servers given to `at` and `among` fill whichever of {ns}, {ns_ip}, {ns_list} and {ns_ip_list} it has.
    With a list, observations that differ only in their servers become one finding. Any other argument whose
    name ends in `_list` may be a collection, which is sorted and joined only if the finding is kept.
    """

    def __init__(self, level: Level, sentence: str, remedy: str, party: Party | None) -> None:
        self.name = ""
        self.level = level
        self.sentence = sentence
        self.remedy = remedy
        self.party = party
        fields = ("ns_list", "ns_ip_list", "ns", "ns_ip")
        self.server_field = next((field for field in fields if f"{{{field}}}" in sentence), None)

    def __call__(self, **args: Any) -> Observation:
        return self, (), args

    def at(self, server: Server, **args: Any) -> Observation:
        return self, (server,), args

    def among(self, servers: Iterable[Server], **args: Any) -> Observation:
        return self, servers, args


class Tags:
    """The tags of a test case, its bases' included. `party` and `remedy` hold for those that name none."""

    def __init_subclass__(
        cls, prefix: str = "", suffix: str = "", ending: str = "", party: Party = Party.ZONE, remedy: str = ""
    ) -> None:
        for attribute in dir(cls):
            if isinstance(inherited := getattr(cls, attribute), Tag):
                tag = copy(inherited)
                tag.name = prefix + attribute + suffix
                tag.sentence += ending
                if attribute in vars(cls):
                    tag.party = tag.party or party
                    tag.remedy = tag.remedy or (remedy if tag.level.rank >= Level.NOTICE.rank else "")
                setattr(cls, attribute, tag)

    @classmethod
    def all(cls) -> list[Tag]:
        return [tag for tag in vars(cls).values() if isinstance(tag, Tag)]


class _TagOfLevel:
    def __init__(self, level: Level) -> None:
        self._level = level

    def __call__(self, sentence: str, remedy: str = "", party: Party | None = None) -> Tag:
        return Tag(self._level, sentence, remedy, party)


debug, info, notice, warning, error, critical = map(_TagOfLevel, Level)
