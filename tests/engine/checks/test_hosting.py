import pytest

from healthcheck.demo.dns import behaviours as b
from healthcheck.engine.checks import hosting
from healthcheck.engine.gather import open_gatherer
from tests.support.gathering import examine, verdict

HOSTS = ["ns1.host.test", "ns2.host.test"]
EVERYTHING = {"checks.keep": "DEBUG"}


@pytest.fixture
def recalled(monkeypatch):
    """The domains that took another's verdicts."""
    domains, recall = [], hosting.recall

    def noting(zone, key):
        if verdicts := recall(zone, key):
            domains.append(zone.name)
        return verdicts

    monkeypatch.setattr(hosting, "recall", noting)
    return domains


async def test_domains_on_the_same_servers_get_what_they_get_alone(tree, recalled):
    tree.zone("host.test")
    for domain in "a.test", "b.test", "ignored.test":
        tree.zone(domain, ns=HOSTS)
    tree.zone("fewer.test", ns=HOSTS[:1])
    tree.server(HOSTS[0]).behave(b.reveals_version(b"1.0"))
    tree.server(HOSTS[1]).behave(b.when(lambda query: query.name == "ignored.test", b.silent))
    domains = "ignored.test", "host.test", "a.test", "fewer.test", "b.test", "ignored.test", "host.test"
    alone = {domain: verdict(await examine(tree, domain, settings=EVERYTHING)) for domain in set(domains)}
    async with open_gatherer(tree.settings(EVERYTHING)) as gatherer:
        for domain in domains:
            assert verdict(await gatherer.gather(domain, 1, ["dnscheck"])) == alone[domain], domain
    assert recalled == ["b.test"]


async def test_a_verdict_with_a_gap_is_not_shared(tree, recalled):
    tree.zone("host.test")
    for domain in "a.test", "b.test":
        tree.zone(domain, ns=HOSTS)
    async with open_gatherer(tree.settings({"asn.cymru_zone": "lame.test"})) as gatherer:
        tree.zone("lame.test")
        for name in "ns1.lame.test", "ns2.lame.test":
            tree.server(name).behave(b.rcode("SERVFAIL"))
        for domain in "a.test", "b.test":
            result = await gatherer.gather(domain, 1, ["dnscheck"])
            assert ["connectivity03", "connectivity04"] in result.unmeasured.values()
    assert recalled == []
