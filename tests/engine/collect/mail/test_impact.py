import pytest

from healthcheck.demo.dns import behaviours as b
from healthcheck.demo.pki import self_signed

HOST = "mail.a.test"


def policy(*hosts):
    return "version: STSv1\nmode: enforce\nmax_age: 604800\n" + "".join(f"mx: {host}\n" for host in hosts)


async def impact(lab, *collectors):
    return (await lab.gather("a.test", *(collectors or ("mail", "smtp")))).impact.mail


@pytest.mark.parametrize(
    ("records", "by_dns_alone", "whole"),
    [
        ("@ MX 10 mail", None, "working"),
        ("@ MX 10 mail\n@ MX 20 gone", None, "degraded"),
        ("@ MX 10 mail\n@ MX 20 ns1", None, "degraded"),
        ("@ MX 10 gone\n@ MX 20 192.0.2.1.", "down", "down"),
        ("@ MX 0 .", "none", "none"),
        ("", "none", "none"),
    ],
)
async def test_mx_records(lab, records, by_dns_alone, whole):
    lab.tree.zone("a.test", records)
    lab.mailer(HOST)
    assert (await impact(lab, "mail"), await impact(lab)) == (by_dns_alone, whole)


async def test_a_domain_that_cannot_be_resolved_is_down_without_the_mail_collectors(lab):
    assert await impact(lab, "dnscheck") == "down"


@pytest.mark.parametrize(
    ("first", "second", "is_fault"),
    [("REFUSED", "REFUSED", True), ("REFUSED", "SERVFAIL", True), ("REFUSED", None, False)],
)
async def test_a_provider_whose_name_servers_all_refuse(lab, first, second, is_fault):
    lab.tree.zone("a.test", "@ MX 10 mail.b.test.")
    lab.tree.zone("b.test")
    for number, server in enumerate(lab.tree.servers_of("b.test")):
        code = second if number else first
        server.behave(b.rcode(code) if code else b.silent)
    result = await lab.gather("a.test", "mail", "smtp")
    expected = ({"MX_UNRESOLVABLE"}, False, "down") if is_fault else (set(), True, None)
    assert (lab.tags(result, "mx"), "mx" in lab.unmeasured(result), result.impact.mail) == expected


async def test_bad_tls_stops_mail_only_under_mta_sts(lab):
    lab.tree.zone("a.test", "@ MX 10 mail")
    mailer = lab.mailer(HOST)
    faults = None, self_signed(HOST).context(), lab.ca.issue(HOST).context("TLSv1", "TLSv1")
    for mailer.tls in faults:
        assert await impact(lab) == "working"
    lab.sts("a.test", policy(HOST))
    for mailer.tls in faults:
        assert await impact(lab) == "down"


@pytest.mark.parametrize(
    ("listed", "expected"), [("*.a.test", "working"), (HOST, "degraded"), ("*.b.test", "down")]
)
async def test_hosts_that_mta_sts_leaves_out(lab, listed, expected):
    lab.tree.zone("a.test", "@ MX 10 mail\n@ MX 20 backup")
    lab.mailer(HOST)
    lab.mailer("backup.a.test")
    lab.sts("a.test", policy(listed))
    assert await impact(lab) == await impact(lab, "smtp") == expected
