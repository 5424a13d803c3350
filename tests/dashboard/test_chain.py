"""Which links the picture marks, for real zones."""

from dataclasses import replace

import pytest

from healthcheck.dashboard.chain import chain_of
from healthcheck.demo.dns.signing import Key, Signer
from healthcheck.services import checks
from healthcheck.services.catalogue import catalogue

PAST = {"inception": -(10**6), "expiration": -(10**5)}


def ds(tree, zone, data):
    tree.zones["test"].add(f"{zone.name}. DS {data}")


def wrong_digest(tree, zone):
    tree.zones["test"].remove(f"{zone.name}.", "DS")
    ds(tree, zone, zone.signer.entry_keys[0].ds("other.test"))


def without_signatures(rdtype):
    def strip(query, reply):
        if query.type == rdtype:
            reply.answer = [rrset for rrset in reply.answer if rrset.rdtype != 46]
        return reply

    return lambda tree, zone: [server.behave(strip) for server in tree.servers_of(zone.name)]


# name: what is done to a healthy zone, the marked links as (tone, from, to, fault), and the records' trust
ZONES = {
    "valid": (lambda tree, zone: None, set(), {True}),
    "spare": (lambda t, z: ds(t, z, Key().ds(z.name)), {("warning", "DS", "Key", "no such key")}, {True}),
    "island": (
        lambda t, z: t.zones["test"].remove("island", "DS"),
        {("warning", "The", "No", "no DS")},
        {False},
    ),
    "rolled": (lambda t, z: z.sign(Signer()), {("error", "DS", "Key", "no such key")}, {False}),
    "stripped": (lambda t, z: z.sign(None), {("error", "DS", "Key", "no such key")}, set()),
    "digest": (wrong_digest, {("error", "DS", "Key", "wrong digest")}, {False}),
    "answer": (without_signatures("MX"), {("error", "Key", "Other", "not signed")}, {True, False}),
    "expired": (
        lambda t, z: z.sign(replace(z.signer, **PAST)),
        {("error", "Key", target, "expired") for target in ("The", "SOA", "Proofs")},
        {False},
    ),
}


@pytest.mark.parametrize("name", ZONES)
async def test_the_broken_link_is_marked(module_tree, name):
    spoil, marked, trusted = ZONES[name]
    spoil(module_tree, module_tree.zone(f"{name}.test", "@ MX 0 .", sign=True))
    settings = module_tree.settings()
    outcome = await checks.check(settings, checks.parse_request(f"{name}.test", collect=["dnscheck"]), [])
    chain = chain_of(outcome.result, catalogue(settings))
    assert marked == {
        (link.tone, link.source.title.split()[0], link.target.title.split()[0], link.fault)
        for link in chain.links
        if link.fault
    }
    assert {box.trusted for box in chain.boxes if box.row == 5} == trusted
