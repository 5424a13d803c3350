"""A scene is a small fault in a zone or its first server, and exactly the tags that one test case gives."""

from typing import NamedTuple

from healthcheck.demo.dns.zone import parse
from healthcheck.engine import gather
from healthcheck.engine.checks.registry import cases_in

DOMAIN, NS1, NS2 = "a.test", "ns1.a.test", "ns2.a.test"
HEALTHY = """
    @ A 127.9.9.1
    @ MX 10 mail
    @ TXT "v=spf1 mx -all"
    mail A 127.9.9.2
    www CNAME @
"""


class Scene(NamedTuple):
    case: str
    tags: str
    records: str = ""  # replace those of the healthy zone
    ns1: object = None  # a behaviour of the first server
    every: object = None  # a behaviour of all of them
    change: object = None  # a function of the tree
    domain: str = DOMAIN
    ns: object = None

    def __str__(self):
        return f"{self.case}-{self.tags.replace(' ', '+')}"

    def build(self, tree):
        if self.domain != ".":
            tree.zone(self.domain, HEALTHY, ns=self.ns)
        tree.zones[self.domain].replace(self.records)
        servers = tree.servers_of(self.domain)
        for server in servers if self.every else ():
            server.behave(self.every)
        if self.ns1:
            servers[0].behave(self.ns1)
        if self.change:
            self.change(tree)

    async def play(self, tree):
        self.build(tree)
        result = await examine(tree, self.case, domain=self.domain)
        assert tags_of(result) == set(self.tags.split()), result
        assert "internal-error" not in result.unmeasured, result
        assert_worded(tree, result)
        return result


def assert_worded(tree, result):
    """No sentence or command lacks an argument."""
    catalogue = gather.catalogue(tree.settings())
    for finding in result.dnscheck:
        assert catalogue.tag(finding.testcase, finding.tag).sentence.format(**finding.args)
        assert catalogue.finding_command(finding, result)


def open_gatherer(tree, *cases):
    return gather.open_gatherer(tree.settings({"checks.keep": "DEBUG", "dns.tries": 2}), tests=cases)


async def examine(tree, *cases, domain=DOMAIN):
    async with open_gatherer(tree, *cases) as gatherer:
        return await gatherer.gather(domain, 1, ["dnscheck"])


def tags_of(result):
    return {finding.tag for finding in result.dnscheck}


def args_of(result, tag):
    return [finding.args for finding in result.dnscheck if finding.tag == tag]


def tags_without_scene(area, scenes):
    shown = {(scene.case, tag) for scene in scenes for tag in scene.tags.split()}
    return {(case.id, tag.name) for case in cases_in(area) for tag in case.tags.all()} - shown


def soa(mname="ns1", rname="hostmaster", serial=1, refresh=14400, retry=3600, expire=1209600, minimum=3600):
    return f"@ SOA {mname} {rname} {serial} {refresh} {retry} {expire} {minimum}\n"


def forked(records):
    """A change by which the second server has other records."""
    return lambda tree: tree.fork(DOMAIN, NS2).replace(records)


def editing(edit):
    """A behaviour from a function that changes the reply in place."""

    def behaviour(_query, reply):
        edit(reply)
        return reply

    return behaviour


def appending(records):
    return editing(lambda reply: reply.answer.extend(parse(records)))
