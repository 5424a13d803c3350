"""Tags: what a check can observe, each with its level, title, sentence, remedy, party and cause."""

from collections.abc import Iterable
from copy import copy
from functools import partial
from string import Template
from typing import Any

from healthcheck.engine.checks.causes.kind import Kind
from healthcheck.engine.dns.facts.zone import Server
from healthcheck.model.catalogue import TagInfo
from healthcheck.model.cause import Party
from healthcheck.model.finding import Level

Observation = tuple["Tag", Iterable[Server], dict[str, Any]]
Observations = Iterable[Observation]


class Tag:
    """The sentence's {fields} are the finding's arguments.

    The servers given to `at` and `among` fill whichever of {ns}, {ns_ip}, {ns_list} and {ns_ip_list} it has.
    With a list, observations that differ only in their servers become one finding. Any other argument whose
    name ends in `_list` may be a collection, which is sorted and joined only if the finding is kept.

    The title has no fields, and stands for all domains that have the finding. Title, remedy, party and
    command are the cause's unless the tag has its own. With `blames=False`, the servers named are sound.
    """

    def __init__(
        self,
        level: Level,
        sentence: str,
        remedy: str = "",
        party: Party | None = None,
        *,
        title: str = "",
        cause: Kind | None = None,
        command: str = "",
        blames: bool = True,
    ) -> None:
        self.name = ""
        self.level = level
        self.sentence = sentence
        self.remedy = remedy
        self.party = party
        self.title = title
        self.cause = cause
        self.command = command
        self.blames = blames
        fields = ("ns_list", "ns_ip_list", "ns", "ns_ip")
        self.server_field = next((field for field in fields if f"{{{field}}}" in sentence), None)

    def __call__(self, **args: Any) -> Observation:
        return self, (), args

    def at(self, server: Server, **args: Any) -> Observation:
        return self, (server,), args

    def among(self, servers: Iterable[Server], **args: Any) -> Observation:
        return self, servers, args

    def describe(self, level: Level) -> TagInfo:
        cause, party = self.cause.info if self.cause else None, self.party or Party.ZONE
        return TagInfo(level, self.sentence, self.remedy, party, self.title, cause, self.command, self.blames)


class Tags:
    """The tags of a test case, its bases' included.

    `cause`, `party` and `remedy` hold for the tags of NOTICE and above that have none. Where tags differ only
    in a term of the protocol, such as UDP and TCP, a base writes `$term` and each subclass gives its `term`.
    """

    def __init_subclass__(
        cls,
        prefix: str = "",
        suffix: str = "",
        term: str = "",
        cause: Kind | None = None,
        party: Party | None = None,
        remedy: str = "",
    ) -> None:
        for attribute in dir(cls):
            if isinstance(inherited := getattr(cls, attribute), Tag):
                tag = copy(inherited)
                tag.name = prefix + attribute + suffix
                if term:
                    tag.title = Template(tag.title).substitute(term=term)
                    tag.sentence = Template(tag.sentence).substitute(term=term)
                    tag.command = Template(tag.command).safe_substitute(term=term)
                tag.party = tag.party or party
                if tag.level.rank >= Level.NOTICE.rank:
                    tag.cause, tag.remedy = tag.cause or cause, tag.remedy or remedy
                if tag.cause:
                    tag.title = tag.title or tag.cause.title
                    tag.party = tag.party or tag.cause.party
                    tag.remedy = tag.remedy or tag.cause.remedy
                    tag.command = tag.command or tag.cause.command
                setattr(cls, attribute, tag)

    @classmethod
    def all(cls) -> list[Tag]:
        return [tag for tag in vars(cls).values() if isinstance(tag, Tag)]


debug = partial(Tag, Level.DEBUG)
info = partial(Tag, Level.INFO)
notice = partial(Tag, Level.NOTICE)
warning = partial(Tag, Level.WARNING)
error = partial(Tag, Level.ERROR)
critical = partial(Tag, Level.CRITICAL)
