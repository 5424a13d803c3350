"""The words for each test case, tag and cause. It is built from the checks, for other layers.

All that it returns is plain text that may hold anything a server sent: escape it for wherever it is shown.
"""

import re
import shlex
from functools import cached_property

from msgspec import Struct

from healthcheck.model.cause import Cause, servers_in, split_server
from healthcheck.model.cause import Party as Party
from healthcheck.model.finding import Finding, Level
from healthcheck.model.reason import in_words
from healthcheck.model.result import Result

REASON_ARGUMENTS = "reason", "failure", "fault"
OTHER_LISTS = "names", "extra", "glue", "child", "parent_addresses", "zone_addresses"
_PLACEHOLDER, _OPTION = re.compile(r"(?<!%)\{(\w+)\}"), re.compile(r"^[-+@]")


class CauseInfo(Struct, frozen=True):
    id: str
    title: str
    consequence: str
    remedy: str
    advice: bool = False  # nothing is broken: a practice is not followed


class TagInfo(Struct, frozen=True):
    level: Level
    sentence: str  # a str.format template over the finding's args
    remedy: str
    party: Party
    title: str = ""
    cause: CauseInfo | None = None
    command: str = ""  # in place of the test case's
    blames: bool = True  # the servers that the finding names have the fault


class CaseInfo(Struct, frozen=True):
    area: str
    summary: str
    cites: str
    reproduce: str  # a shell line in which {domain}, {address} and {host} are still to be filled in
    tags: dict[str, TagInfo]


class Catalogue(Struct, frozen=True, dict=True):
    cases: dict[str, CaseInfo]

    @cached_property
    def kinds(self) -> dict[str, CauseInfo]:
        """Every kind of cause that a tag declares, by its id."""
        tags = (tag for case in self.cases.values() for tag in case.tags.values())
        return {tag.cause.id: tag.cause for tag in tags if tag.cause}

    def tag(self, testcase: str, tag: str) -> TagInfo | None:
        """None for what other rules than today's found."""
        case = self.cases.get(testcase)
        return case.tags.get(tag) if case else None

    def title(self, testcase: str, tag: str) -> str:
        """What all findings with the tag have in common; the tag itself if it has no title."""
        info = self.tag(testcase, tag)
        return (info and info.title) or tag

    def sentence(self, finding: Finding) -> str:
        """A finding that other rules made, with another tag or other arguments, is shown as it was stored."""
        args = {name: _argument_in_words(name, value) for name, value in finding.args.items()}
        try:
            return self.cases[finding.testcase].tags[finding.tag].sentence.format_map(args)
        except KeyError:
            return " ".join([finding.tag, *map(str, finding.args.values())])

    def kind(self, cause_id: str) -> CauseInfo:
        """The title, consequence and general remedy of a cause. All but the title may be empty."""
        if cause_id in self.kinds:
            return self.kinds[cause_id]
        testcase, _, tag = cause_id.rpartition(".")
        info = self.tag(testcase, tag)
        return CauseInfo(cause_id, self.title(testcase, tag), "", info.remedy if info else "")

    def remedy(self, cause: Cause, result: Result) -> str:
        """The remedy for this domain, which may be more exact than that of the cause's kind."""
        finding = cause.among(list(result.findings()))[0]
        info = self.tag(finding.testcase, finding.tag)
        return (info and info.remedy) or self.kind(cause.id).remedy

    def command(self, cause: Cause, result: Result) -> str:
        """A shell line that shows the cause at a server that has it, or "" if none is known."""
        finding = cause.among(list(result.findings()))[0]
        # A zone's cause may name hosts, such as its primary, that are not there to be asked.
        return self.finding_command(finding, result, None if cause.party is Party.ZONE else cause.servers)

    def finding_command(self, finding: Finding, result: Result, servers: list[str] | None = None) -> str:
        """A shell line that shows the finding, or "" if today's rules do not know how."""
        case, info = self.cases.get(finding.testcase), self.tag(finding.testcase, finding.tag)
        if case is None:
            return ""
        listed = [s for s in result.dns.nameservers if s.address] if result.dns else []
        listed.sort(key=lambda server: (bool(server.lame or server.silent), ":" in str(server.address)))
        names = {str(server.address): server.name for server in listed}
        named = servers_in(finding, names) if info is None or info.blames else []
        named = [server for server in named if server in (servers or ())] or servers or named
        host, address = split_server(named[0]) if named else ("", "")
        if not host and listed and not (info and info.party in (Party.MAIL, Party.WEB)):
            host, address = listed[0].name, str(listed[0].address)
        host = host or result.domain
        address = finding.args.get("ip") or address or host
        values = {**finding.args, "domain": result.domain, "host": host, "address": address}
        values["subject"] = finding.args.get("domain", result.domain)

        def word(placeholder: re.Match[str]) -> str:
            if placeholder[1] != "addresses":
                return _shell_word(str(values[placeholder[1]]))
            one_each = {server.name: str(server.address) for server in reversed(listed)}
            return " ".join(map(_shell_word, sorted(one_each.values()) or [host]))

        try:
            return _PLACEHOLDER.sub(word, (info and info.command) or case.reproduce)
        except KeyError:
            return ""


def _argument_in_words(name: str, value: object) -> object:
    if name in REASON_ARGUMENTS:
        return in_words(str(value))
    return str(value).replace(";", ", ") if name.endswith("_list") or name in OTHER_LISTS else value


def _shell_word(text: str) -> str:
    """Quoted for the shell. A first character that would make it an option gets the DNS's own escape."""
    return shlex.quote(_OPTION.sub(lambda match: f"\\{ord(match[0]):03}", text))
