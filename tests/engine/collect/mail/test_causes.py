"""One fault of a domain's mail is one cause, for the party that can fix it."""

import pytest

from healthcheck.demo.dns import behaviours as b
from healthcheck.demo.pki import self_signed

WRONG = f"3 1 1 {'00' * 32}"


def causes(result):
    return {(cause.id, cause.party, *cause.hosts) for cause in result.causes}


async def test_missing_starttls_explains_only_its_own_servers_mismatch(lab):
    zone = lab.tree.zone("a.test", f"@ MX 10 one\n_25._tcp.one TLSA {WRONG}", sign=True)
    lab.mailer("one.a.test").tls = None
    no_starttls = "no-starttls", "mail", "one.a.test"
    assert causes(await lab.gather("a.test", "smtp")) == {no_starttls}

    zone.add(f"@ MX 20 two\n_25._tcp.two TLSA {WRONG}")
    lab.mailer("two.a.test").tls = self_signed("two.a.test").context()
    assert causes(await lab.gather("a.test", "smtp")) == {
        no_starttls,
        ("dane-mismatch", "mail", "two.a.test"),
    }


async def test_dead_mail_servers_are_one_cause(lab):
    lab.tree.zone("a.test", "@ MX 10 mail")
    lab.tree.zone("b.test", "@ MX 10 one\n@ MX 20 two")
    lab.mailer("mail.a.test")
    lab.tree.host("one.b.test")
    lab.tree.host("two.b.test")
    async with lab.gatherer() as gatherer:
        _, dead = [await gatherer.gather(name, 1, ["smtp"]) for name in ("a.test", "b.test")]
    assert causes(dead) == {("no-smtp", "mail", "one.b.test", "two.b.test")}
    assert (dead.causes[0].level, len(dead.causes[0].findings)) == ("ERROR", 3)


@pytest.mark.parametrize(("domain", "party"), [("a.test", "zone"), ("customer.test", "mail")])
async def test_a_bogus_tlsa_lookup_goes_to_whoever_has_the_zone(lab, domain, party):
    lab.tree.zone("a.test", "@ MX 10 mail", sign=True)
    lab.tree.zone("customer.test", "@ MX 10 mail.a.test.", sign=True)
    lab.mailer("mail.a.test")
    for server in lab.tree.servers_of("a.test"):
        server.behave(b.when("TLSA", b.rcode("NOTIMP")))
    (cause,) = (await lab.gather(domain, "smtp")).causes
    assert (cause.id, cause.party) == ("bogus-tlsa", party)
