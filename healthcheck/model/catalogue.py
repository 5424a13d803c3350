"""What each test case and tag means. It is built from the check registry, for those who may not import it."""

from collections import defaultdict
from enum import StrEnum

from msgspec import Struct

from healthcheck.model.finding import Finding, Level


class Party(StrEnum):
    """Who can mend a problem."""

    SERVER = "server"  # whoever runs the name servers that the finding names
    ZONE = "zone"  # whoever edits and signs the zone
    PARENT = "parent"  # the registrar or registry, who hold the delegation and DS
    MAIL = "mail"  # whoever runs the mail server
    WEB = "web"  # whoever runs the web server


class TagInfo(Struct, frozen=True):
    level: Level
    sentence: str  # a str.format template over the finding's args
    remedy: str
    party: Party


class CaseInfo(Struct, frozen=True):
    area: str
    summary: str
    cites: str
    reproduce: str  # a shell line in which {domain}, {address} and {host} are still to be filled in
    tags: dict[str, TagInfo]


class Catalogue(Struct, frozen=True):
    cases: dict[str, CaseInfo]

    def tag(self, testcase: str, tag: str) -> TagInfo | None:
        """None for what other rules than today's found."""
        case = self.cases.get(testcase)
        return case.tags.get(tag) if case else None

    def sentence(self, finding: Finding) -> str:
        """Plain text that may hold anything a server sent: escape it for wherever it is shown."""
        info = self.tag(finding.testcase, finding.tag)
        if info is None:
            return " ".join([finding.tag, *map(str, finding.args.values())])
        args = {
            name: str(value).replace(";", ", ") if name.endswith("_list") else value
            for name, value in finding.args.items()
        }
        return info.sentence.format_map(defaultdict(lambda: "?", args))
