import json

from healthcheck.demo.dns import behaviours


async def test_a_recheck_says_what_holds_and_is_not_the_latest_run(registry, tree, healthcheck):
    for name in "abc":
        tree.zone(f"{name}.test")
    for name in "ab":
        tree.server(f"ns1.{name}.test").behave(behaviours.open_recursion)
    await registry.store.sets.add("zone", {f"{name}.test": {"owner": name} for name in "abc"})
    scan = "scan", "--set", "zone", "--collect", "dnscheck", "--store", registry.store.path
    healthcheck(*scan, env=tree.env)
    tree.server("ns1.b.test").behave()

    words = "recheck", "latest", "--tag", "IS_A_RECURSOR", "--format", "json", "--store", registry.store.path
    found = json.loads(healthcheck(*words, env=tree.env).stdout)
    assert {each["domain"]: each["outcome"] for each in found} == {"a.test": "holds", "b.test": "gone"}
    recheck = await registry.store.runs.get(2)
    assert (recheck.priority, recheck.collect, await registry.store.results.count(2)) == (0, ("dnscheck",), 2)
    assert (await registry.store.runs.find("latest")).testrun == 1
    assert "no finished run before" in (await registry("diff", "previous", "latest", status=2)).stderr
    [fix] = (await registry.json("fixes", "latest", "--seen-in", 2, "--tag", "open-recursion"))["fixes"]
    assert fix["domains"] == ["a.test"]
    assert await registry.json("query", "SELECT labels['owner'] AS owner FROM domains", "--run", 2) == [
        {"owner": "a"},
        {"owner": "b"},
    ]

    assert await registry.json("recheck", 1, "--tag", "no-tcp", "--hints", tree.hints_file) == []
    await registry("run", "delete", 2, "--yes")
    assert (len(await registry.store.runs.all(rechecks=True)), await registry.store.rechecks.names()) == (
        1,
        [],
    )
