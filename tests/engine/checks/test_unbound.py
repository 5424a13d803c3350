"""Our verdicts on randomly damaged zones, beside those of a real validating resolver."""

import os
import shutil
from random import Random

import dns.asyncquery
import dns.message
import dns.rcode
import pytest

from healthcheck.demo.dns import Key, Signer
from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.dns.facts.common_lookups import TOPICS
from healthcheck.engine.gather import open_gatherer
from healthcheck.model.finding import Level
from healthcheck.names import child_of
from tests.engine.checks.dnssec.tampering import OTHER, altered, forged, spare, stripped, without
from tests.support.services import Server

UNBOUND = shutil.which("unbound", path=os.environ["PATH"] + ":/usr/sbin")
SEED, DOMAINS = int(os.environ.get("UNBOUND_SEED", 1)), int(os.environ.get("UNBOUND_DOMAINS", 40))
PAST = 1_700_000_000

APEX = '@ A 127.9.9.1\n@ MX 10 mail\n@ TXT "v=spf1 -all"\nmail A 127.9.9.2\n'
SHAPES = [
    "www A 127.9.9.1",
    "www CNAME @\n@ AAAA ::1\n_dmarc TXT none",
    "www CNAME nothing",
    "www CNAME web\nweb CNAME www",
    "www CNAME web.signed.test.",
    "www CNAME web.plain.test.",
    "www CNAME web.bogus.test.",
    "below.www A 127.9.9.1",
    "* A 127.9.9.1",
    "* CNAME @",
    "* MX 10 mail",
]
DAMAGE = [
    forged,
    stripped,
    without,
    lambda rdtype: altered(rdtype, expiration=PAST),
    lambda rdtype: altered(rdtype, key_tag=OTHER.tag),
    lambda rdtype: spare(rdtype, expiration=PAST),
    lambda rdtype: spare(rdtype, algorithm=8),
]


class Unbound(Server):
    """Each zone is a stub, since a referral cannot name the tree's port."""

    QUESTION = dns.message.make_query("localhost", "A").to_wire(prepend_length=True)
    ANSWER = b"localhost"

    def __init__(self, folder, tree):
        super().__init__(folder)
        self.tree = tree

    def command(self):
        lines = [
            f'server: interface: 127.0.0.1@{self.port} username: "" chroot: "" directory: "." pidfile: ""',
            'use-syslog: no do-not-query-localhost: no do-ip6: no local-zone: "test." nodefault',
            "aggressive-nsec: no",  # with it, an answer depends on the order of the questions
            f'trust-anchor: "{self.tree.trust_anchor.strip()}"',
        ]
        for zone in self.tree.zones:
            servers = [f"stub-addr: {server.address}@{server.port}" for server in self.tree.servers_of(zone)]
            lines += ["stub-zone:", f'name: "{zone}"', *servers]
        (self.folder / "unbound.conf").write_text("\n".join(lines) + "\n")
        return [UNBOUND, "-d", "-c", "unbound.conf"]

    async def failures(self, domain):
        failed = set()
        for topic, (label, rtype) in TOPICS.items():
            query = dns.message.make_query(child_of(domain, label) if label else domain, rtype.name)
            reply = await dns.asyncquery.tcp(query, "127.0.0.1", 60, self.port)
            if reply.rcode() == dns.rcode.SERVFAIL:
                failed.add(topic)
        return failed


def damaged_zone(tree, domain, random, parent_faults):
    signer = Signer([Key(random.choice([13, 15]))], nsec3=random.random() < 0.5)
    shape = random.choice(SHAPES)
    tree.zone(domain, APEX + shape, ns=[f"ns.{domain}"], sign=random.random() < 0.85 and signer)
    denial, damage = "NSEC3" if signer.nsec3 else "NSEC", random.choice(DAMAGE)
    target = random.choice(["A", "MX", "TXT", "CNAME", "DNSKEY", denial, denial, "DS", "unknown DS", None])
    if target == "DS":
        parent_faults.append(b.when(lambda query: query.name.endswith(domain), damage("DS")))
    elif target == "unknown DS":
        tree.zones["test"].replace(f"{domain}. DS 1 100 2 {'ab' * 32}")
    elif target:
        tree.server(f"ns.{domain}").behave(damage(target))
    return shape, denial, target, DAMAGE.index(damage)


@pytest.mark.skipif(not UNBOUND and not os.environ.get("CI"), reason="Unbound is not installed")
async def test_we_fail_the_questions_that_unbound_fails(tree, tmp_path):
    for label in "signed", "plain", "bogus":
        tree.zone(f"{label}.test", "web A 127.9.9.3", ns=[f"ns.{label}.test"], sign=label != "plain")
    tree.server("ns.bogus.test").behave(forged("A"))
    random, parent_faults = Random(SEED), []
    domains = [f"d{number}x.test" for number in range(DOMAINS)]
    made = {domain: damaged_zone(tree, domain, random, parent_faults) for domain in domains}
    for server in tree.servers_of("test"):
        server.behave(*parent_faults)
    (anchor := tmp_path / "root.ds").write_text(tree.trust_anchor)

    with Unbound(tmp_path, tree) as unbound:
        theirs = [await unbound.failures(domain) for domain in domains]
    async with open_gatherer(tree.settings({"dns.trust_anchor": str(anchor)})) as gatherer:
        results = [await gatherer.gather(domain, 1, ["dnscheck"]) for domain in domains]

    disagreements = {}
    for result, failed in zip(results, theirs, strict=True):
        ours = {topic for topic in TOPICS if result.dns.fails(topic)}
        blamed = any(
            finding.level is Level.ERROR and finding.testcase in ("dnssec21", "dnssec50", "zone50")
            for finding in result.dnscheck
        )
        down = bool(failed & {"A", "MX", "www"})
        if (ours, blamed, result.impact.dns == "down") != (failed, bool(failed), down):
            disagreements[result.domain] = made[result.domain], failed, ours, blamed, result.impact.dns
    assert disagreements == {}
    assert DOMAINS / 5 < sum(map(bool, theirs)) < DOMAINS * 4 / 5, "the zones are too alike"
