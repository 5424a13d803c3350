"""RPKI's verdict on the routes to name, mail and web servers."""

import json
import os
from ipaddress import ip_network

import pytest

from healthcheck.config.rpki import Rpki
from healthcheck.crawl.doctor import of_rpki
from healthcheck.engine.dns.facts.rpki_file import ValidatedPrefixes, current_prefixes

CASES = {"rpki-ns", "rpki-mail", "rpki-web"}
SERVERS = "ns1.a.test", "ns2.a.test", "mail.a.test", "www.a.test"


def written(folder, roas, **metadata):
    rows = [{"prefix": prefix, "maxLength": longest, "asn": asn, "ta": "x"} for prefix, longest, asn in roas]
    (folder / "vrps.json").write_text(json.dumps({"metadata": metadata, "roas": rows}))
    return str(folder / "vrps.json")


@pytest.fixture
def prefixes(lab):
    """Those of a domain's servers, all in AS64500."""
    lab.tree.zone("b.test")
    addresses = [lab.tree.host(name, asn=64500)[0] for name in SERVERS]
    lab.tree.zone("a.test", "@ MX 10 mail")
    return [str(ip_network((address, 24), strict=False)) for address in addresses]


async def gathered(lab, file):
    result = await lab.gather(
        "a.test", "dnscheck", "mail", "web", values={"rpki.file": file, "checks.keep": "INFO"}
    )
    return result, {finding.tag for finding in result.findings() if finding.testcase in CASES}


@pytest.mark.parametrize("spelt", [int, "AS{}".format])
def test_route_origin_validation(tmp_path, spelt):
    roas = [
        ("10.0.0.0/16", 20, 1),
        ("10.0.0.0/16", 16, 2),
        ("10.9.0.0/16", 32, 0),
        ("2001:DB8:0::/32", 48, 2**32 - 2),
    ]
    known = ValidatedPrefixes(written(tmp_path, [(*roa[:2], spelt(roa[2])) for roa in roas]))
    verdicts = {
        "valid": [
            ("10.0.0.0/16", 1),
            ("10.0.0.0/16", 2),
            ("10.0.16.0/20", 1),
            ("2001:db8:1::/48", 2**32 - 2),
        ],
        "invalid": [("10.0.16.0/21", 1), ("10.0.16.0/20", 2), ("10.0.0.0/16", 3), ("10.9.0.0/24", 0)],
        "unknown": [("10.0.0.0/15", 1), ("10.1.0.0/16", 1), ("a00::/16", 1), ("2001:db9::/32", 1)],
    }
    for verdict, routes in verdicts.items():
        assert [known.validity(*route) for route in routes] == [verdict] * 4
    blocks = [("10.0.0.0/8", 1), ("10.0.0.0/30", 1), ("10.0.0.0/8", 3), ("10.0.0.0/30", 3)]
    assert [known.origin_validity("10.0.0.1", *b) for b in blocks] == ["valid", "valid", "unknown", "invalid"]


@pytest.mark.parametrize(("asn", "verdict"), [(64500, "VALID"), (64501, "INVALID"), (None, "UNKNOWN")])
async def test_each_kind_of_server(lab, prefixes, tmp_path, asn, verdict):
    roas = [(prefix, 24, asn) for prefix in prefixes] if asn else [("192.0.2.0/24", 24, 1)]
    result, tags = await gathered(lab, written(tmp_path, roas))
    assert tags == {f"RPKI_{kind}_{verdict}" for kind in ("NS", "MX", "WEB")}
    blamed = {(cause.party, cause.operator) for cause in result.causes if cause.id.endswith("-route")}
    parties = {("server", "a.test"), ("mail", "a.test"), ("web", "AS64500")}
    assert blamed == (parties if verdict == "INVALID" else set())


async def test_no_verdict_without_a_good_file(lab, prefixes, tmp_path):
    result, tags = await gathered(lab, None)
    assert (tags, CASES - set(result.inapplicable)) == (set(), set())
    stale = written(tmp_path, [(prefixes[0], 24, 1)], buildtime="2020-01-01T00:00:00Z")
    for file, reason in (stale, "rpki-file-stale"), (str(tmp_path / "none"), "rpki-file-unreadable"):
        result, tags = await gathered(lab, file)
        assert (tags, set(result.unmeasured[reason])) == (set(), CASES)


def test_a_file_is_read_once_until_it_changes(tmp_path):
    settings = Rpki(file=written(tmp_path, [("10.0.0.0/8", 8, 1)]))
    assert current_prefixes(settings) is current_prefixes(settings)
    assert of_rpki(settings).verdict == "ok"
    for n, (roas, metadata) in enumerate(
        [([], {}), ([("10/8", 8, 1)], {}), ([("10.0.0.0/8", 8, 1)], {"generated": 9})]
    ):
        os.utime(written(tmp_path, roas, **metadata), (0, 2e9 + n))
        assert of_rpki(settings).verdict == "warning"
    (tmp_path / "nested.json").write_text('{"other":' + "[" * 1_000_000)
    assert of_rpki(Rpki(file=str(tmp_path / "nested.json"))).verdict == "warning"
    assert "rpki-client" in of_rpki(Rpki()).remedy
