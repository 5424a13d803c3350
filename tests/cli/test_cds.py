import csv
import json

import pytest

from healthcheck.errors import BadInput
from healthcheck.model.dns import DsChange, DsRefusal
from healthcheck.model.reason import HostReason
from healthcheck.services.cds import ds_requests
from healthcheck.store import open_store
from tests.report.support import add_run, failed, result

DS, OTHER_DS = "1 13 2 AB", "2 13 2 CD"
ADD = DsChange("add", (DS,))


def asking(domain, day, change=ADD):
    made = result(domain)
    made.start, made.dns.ds_change = day * 86400, change
    return made


async def test_a_request_is_stable_back_to_the_last_run_that_saw_something_else(store):
    names = "steady", "changed", "withdrawn", "failed", "absent"
    await add_run(store, [asking(f"{name}.test", 1) for name in names])
    other = asking("changed.test", 2, DsChange("add", (OTHER_DS,)))
    await add_run(store, [asking("steady.test", 2), other, result("withdrawn.test"), failed("failed.test")])
    run = await add_run(store, [*(asking(f"{name}.test", 3) for name in names), result("quiet.test")])
    await add_run(store, [result("steady.test")])
    assert [(r.domain, r.stable_since / 86400, r.stable_runs) for r in await ds_requests(store, run)] == [
        ("absent.test", 1, 2),
        ("changed.test", 3, 1),
        ("failed.test", 1, 2),
        ("steady.test", 1, 3),
        ("withdrawn.test", 3, 1),
    ]


async def test_stability_does_not_reach_across_an_archived_run(store):
    await add_run(store, [asking("a.test", 1)])
    archived = await add_run(store, [], state="archived")
    [request] = await ds_requests(store, await add_run(store, [asking("a.test", 3)]))
    assert request.stable_runs == 1
    with pytest.raises(BadInput, match="archived"):
        await ds_requests(store, archived)


@pytest.mark.parametrize("stored", ["unmeasured", "refuse"])
async def test_our_lack_of_ipv6_is_no_refusal(healthcheck, sqlite_settings, stored):
    unchecked = DsChange(stored, (DS,), reason=DsRefusal.NOT_MEASURED(reason=HostReason.NO_IPV6))
    async with open_store(sqlite_settings) as store:
        for day, change in enumerate([ADD, unchecked, ADD], 1):
            run = await add_run(store, [asking("a.test", day, change)])
        assert [(r.stable_since, r.stable_runs) for r in await ds_requests(store, run)] == [(86400, 2)]
    done = healthcheck("cds", "2", "--store", sqlite_settings.url)
    assert done.stdout.splitlines()[1].split()[:3] == ["a.test", "unmeasured", "no"]
    assert "this host cannot reach the internet over IPv6" in done.stdout
    assert "crawl from a host with both IPv4 and IPv6" in done.stderr


async def test_each_format(healthcheck, sqlite_settings):
    refused = DsChange("refuse", (DS, OTHER_DS), True, DsRefusal.WOULD_BREAK)
    async with open_store(sqlite_settings) as store:
        await add_run(store, [asking("a.test", 1), asking("b.test", 1, refused)])

    def shown(form):
        return healthcheck("cds", "latest", "--format", form, "--store", sqlite_settings.url).stdout

    _, added, refusal = shown("text").splitlines()
    assert added.split() == f"a.test add no 1970-01-02 00:00 {DS}".split()
    assert refusal.endswith(DsRefusal.WOULD_BREAK.words)
    row = json.loads(shown("json"))[1]
    assert (row["reason"], row["ds"], row["authenticated"]) == ("cds-would-break", [DS, OTHER_DS], True)
    row = list(csv.DictReader(shown("csv").splitlines()))[1]
    assert (row["action"], row["ds"], row["stable_since"]) == (
        "refuse",
        f"{DS}; {OTHER_DS}",
        "1970-01-02 00:00",
    )
