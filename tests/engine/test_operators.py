import pytest

from healthcheck.errors import BadInput
from healthcheck.model.operators import known_operators, operator_of, use_own_file
from healthcheck.report.workers import in_order
from healthcheck.services.settings import load_settings


@pytest.fixture
def own_file(tmp_path):
    load_settings(None, {"operators.file": str(tmp_path / "operators.toml")})
    yield tmp_path / "operators.toml"
    use_own_file(None)


@pytest.mark.parametrize(
    ("operator", "hosts"),
    [
        ("hetzner.com", "helium.ns.hetzner.de ns1.first-ns.de robotns3.second-ns.com AS24940"),
        ("transip.nl", "ns0.transip.net ns1.transip.nl ns2.transip.eu"),
        ("dnsimple.com", "ns1.dnsimple.com ns2.dnsimple-edge.net"),
        ("awsdns", "ns-1.awsdns-07.co.uk ns-2.awsdns-63.org awsdns"),
        ("awsdns-xy.com", "ns-1.awsdns-xy.com"),  # anyone may register it
        ("stratoserver.net", "h1234567.stratoserver.net"),  # rented out, and run by the customer
        ("small.co.uk", "ns1.small.co.uk"),
        ("AS64496", "AS64496 as64496"),
        ("192.0.2.1", "192.0.2.1"),
    ],
)
def test_one_operator_under_many_names(operator, hosts):
    assert set(map(operator_of, hosts.split())) == {operator}


def test_the_users_file_adds_and_overrides(own_file):
    own_file.write_text(
        '\ufeff["Acme.example"]\ndomains = ["acme-*.net", "First-NS.de."]\nnetworks = [64496]'
    )
    assert set(map(operator_of, ["ns.acme-7.net", "ns1.first-ns.de", "AS64496"])) == {"acme.example"}
    assert operator_of("ns.hetzner.de") == "hetzner.com"


async def test_the_processes_of_a_report_use_it_too(own_file):
    async def hosts():
        for host in "ns.a.test", "ns.b.test":
            yield (host,)

    own_file.write_text('[acme]\ndomains = ["?.test"]')
    assert [name async for name in in_order(operator_of, hosts())] == ["acme", "acme"]


@pytest.mark.parametrize("text", ["[a", "[acme.example]", '[a]\ndomains = "b"', '["a b"]'])
def test_a_wrong_file_is_named(own_file, text):
    own_file.write_text(text)
    with pytest.raises(BadInput, match=r"operators\.toml"):
        known_operators()
