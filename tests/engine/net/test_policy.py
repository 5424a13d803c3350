"""No socket is opened here."""

import time

import pytest

from healthcheck.engine.net.addresses import Networks, canonical
from healthcheck.engine.net.policy import Policy
from healthcheck.model.optout import OptOut
from healthcheck.model.reason import HostReason

NOT_GLOBAL = """
    0.0.0.0 127.0.0.1 10.1.2.3 172.31.0.1 192.168.0.1 169.254.0.1 100.64.0.1 192.0.2.1 198.18.0.1 224.0.0.1
    240.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00::1 ff02::1 2001:db8::1 ::ffff:127.0.0.1 ::ffff:193.0.14.129
    ::7f00:1 64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1
""".split()


@pytest.mark.parametrize("address", NOT_GLOBAL)
def test_the_default_refuses_all_but_global_unicast(address):
    assert Policy(["global"]).refusal(canonical(address)) == HostReason.NOT_ALLOWED


@pytest.mark.parametrize("address", ["193.0.14.129", "172.32.0.1", "2001:7fd::1", "2a00::1"])
def test_the_default_passes_global_unicast(address):
    assert Policy(["global"]).refusal(address) is None


def test_allow_replaces_the_default_unless_it_names_it():
    assert Policy(["127.1.0.0/16"]).refusal("127.1.2.3") is None
    assert Policy(["127.1.0.0/16"]).refusal("127.2.2.3") == HostReason.NOT_ALLOWED
    assert Policy(["127.1.0.0/16"]).refusal("193.0.14.129") == HostReason.NOT_ALLOWED
    assert Policy(["127.1.0.0/16", "global"]).refusal("193.0.14.129") is None


@pytest.mark.parametrize("address", ["::ffff:127.0.0.1", "0.0.0.0", "224.0.0.1", "ff02::1"])
def test_no_setting_opens_what_is_not_one_host(address):
    assert Policy(["0.0.0.0/0", "::/0"]).refusal(address) == HostReason.NOT_ALLOWED


def test_opt_outs_bind_by_level_until_they_expire():
    policy = Policy(["127.0.0.0/8"])
    optouts = [
        OptOut("network", "127.1.0.0/16", "no-contact", "never", 0),
        OptOut("network", "127.2.0.0/16", "dns-only", "no web", 0),
        OptOut("network", "127.3.0.0/16", "no-contact", "over", 0, expires=time.time() - 1),
        OptOut("domain", "a.test", "dns-only", "no web", 0),
    ]
    assert policy.obey(optouts)
    assert not policy.obey(optouts)
    assert policy.refusal("127.1.0.1", dns=True) == "opted-out?level=no-contact"
    assert (policy.refusal("127.2.0.1", dns=True), policy.refusal("127.2.0.1")) == (
        None,
        "opted-out?level=dns-only",
    )
    assert policy.refusal("127.3.0.1") is None
    assert policy.name_refusal("www.a.test") == "opted-out?level=dns-only"
    assert policy.name_refusal("www.a.test", dns=True) is None
    assert policy.name_refusal("aa.test") is None


def test_the_longest_prefix_wins():
    rates = Networks([("127.0.0.0/8", 5), ("127.1.0.0/16", 0), ("::/0", 7)])
    assert [rates.get(address) for address in ("127.1.0.1", "127.2.0.1", "::1", "10.0.0.1")] == [
        0,
        5,
        7,
        None,
    ]
