"""From real scans to the fix list."""

import json

from healthcheck.demo.dns import behaviours


def test_a_server_that_goes_lame_between_two_scans(tree, healthcheck, tmp_path):
    customers = {"big": [f"b{n}.test" for n in range(12)], "small": [f"s{n}.test" for n in range(3)]}
    for provider, domains in customers.items():
        tree.zone(f"{provider}.test")
        for domain in domains:
            tree.zone(domain, ns=[f"ns1.{provider}.test", f"ns2.{provider}.test"])
    (tmp_path / "list").write_text("\n".join(customers["big"] + customers["small"]))
    scan = "scan", tmp_path / "list", "--collect", "dnscheck"
    assert "Domains by worst level (of 15 domains; 0 not measured)" in healthcheck(*scan, env=tree.env).stdout
    tree.server("ns1.small.test").behave(behaviours.lame)
    healthcheck(*scan, env=tree.env)

    fixes = json.loads(healthcheck("fixes", 2, "--format", "json").stdout)["fixes"]
    assert [fix["id"] for fix in fixes if fix["first_seen"] == 2] == ["lame:ns1.small.test@small.test"]
    assert (fixes[0]["first_seen"], fixes[0]["domains"]) == (2, customers["small"])
    changes = json.loads(healthcheck("diff", 1, 2, "--format", "json").stdout)["changes"]
    assert [group["domains"] for group in changes["new"]] == [customers["small"]]
    assert changes["fixed"] == []


def test_a_stored_set_is_scanned(tree, healthcheck, store_env):
    tree.zone("a.test")
    env = tree.env | store_env
    healthcheck("set", "add", "mine", "a.test", env=env)
    assert "no set 'other'" in healthcheck("scan", "--set", "other", env=env, status=2).stderr
    assert (
        "Run 1 of set mine" in healthcheck("scan", "--set", "mine", "--collect", "dnscheck", env=env).stdout
    )
