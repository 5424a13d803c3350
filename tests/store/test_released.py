"""What users stored with the first release opens whole. Outputs may gain fields, but figures stay."""

import csv
import json

import pytest

from healthcheck.model.reason import code_of
from healthcheck.report.ranking import current_id
from healthcheck.store import open_store
from healthcheck.store.maintenance import lifecycle
from healthcheck.store.repositories.summaries import Summaries
from healthcheck.store.repositories.users import Users
from tests.report.support import CATALOGUE
from tests.support import released


@pytest.fixture(autouse=True)
async def installed(store_settings):
    await released.install(store_settings)


@pytest.fixture
def now_and_then(healthcheck, store_env):
    def run(command, name, parse=json.loads):
        return parse(healthcheck(*command.split(), env=store_env).stdout), parse(released.said(name))

    return run


def counts_in(report):
    """DANE is left out: it now needs signed MX records, of which the first release kept no note."""
    return {
        (name, code_of(row["value"]).replace("opted out", "opted-out")): (
            row["count"],
            row["base"],
            row["unmeasured"],
        )
        for name, figure in report["figures"].items()
        if name != "dane"
        for row in figure["rows"]
    }


async def test_all_that_it_holds_is_read(store_settings):
    stored = released.documents()
    async with open_store(store_settings) as store:
        states = {run.testrun: run.state for run in await store.runs.all()}
        assert states == {1: "archived", 2: "finished", 3: "finished", 4: "cancelled", 5: "running"}
        assert await store.sets.sizes() == {"healthcheck-demo": 23, "whole-zone": 3}
        assert await store.sets.labels("healthcheck-demo", ["bank.example"]) == {
            "bank.example": {"registrar": "Birch Domains", "sector": "private"}
        }
        for run in 2, 3:
            assert [result.failed async for page in store.results.scan(run) for result in page] == [None] * 23
        delegated = ["a.example", "b.example", "xn--strae-oqa.example"]
        queued = [(item.domain, item.testrun, item.priority) for item in await store.queue.window(9)]
        assert queued == [(domain, 5, 3) for domain in delegated]
        assert await store.database("zone").ids() == delegated
        assert await store.database("asdata").count() == 5
        assert {each.target: each.reason for each in await store.optouts.active()} == {
            "zoo.example": "The holder asked by letter",
            "192.0.2.0/24": "Abuse desk",
        }
        assert {user.name: (user.admin, user.roles) for user in await Users(store).all()} == {
            "root": (True, {}),
            "registrar": (False, {"healthcheck-demo": "viewer", "whole-zone": "operator"}),
        }
        assert (await Summaries(store).get(stored["summary"])).keys() == stored["summary"].keys()

        await lifecycle.retry(store, 4)
        assert (await store.queue.count(4), await store.runs.next_number()) == (3, 6)


@pytest.mark.parametrize("run", [1, 3], ids=["archived", "finished"])
def test_report(now_and_then, run):
    now, then = now_and_then(f"report {run} --format json", f"report-{run}.json")
    assert now["domains"] == then["domains"]
    assert counts_in(now).items() >= counts_in(then).items()


def test_report_by_label(now_and_then):
    now, then = now_and_then("report 3 --by registrar --format json", "report-3-by-registrar.json")
    assert len(now["groups"]) == 3
    for registrar, group in then["groups"].items():
        assert counts_in(now["groups"][registrar]).items() >= counts_in(group).items()


def test_fixes(now_and_then):
    """Each entry is there with its domains, under its old id or that of the cause that its tag now has."""
    now, then = now_and_then("fixes 3 --all --format json", "fixes-3.json")
    entries = {fix["id"]: fix for fix in now["fixes"]}
    entries["lame:ns1.oldiron.example@oldiron.example"] = entries.pop(
        "no-working-server:ns1.oldiron.example@oldiron.example"
    )
    assert len(entries) == len(then["fixes"])
    for old in then["fixes"]:
        id = current_id(old["id"], CATALOGUE)
        if old["party"] == "web":  # whose operator was an address, and is now its network
            [id] = [each for each in entries if each.startswith(id.partition("@")[0] + "@AS")]
        new = entries[id]
        assert (new.keys() >= old.keys(), new["domains"]) == (True, old["domains"])
        renamed = new["cause"] == "no-working-server" or new["party"] == "web"
        assert new["first_seen"] == old["first_seen"] or renamed


def test_diff(now_and_then):
    now, then = now_and_then("diff 2 3 --format json", "diff-2-3.json")
    assert now["domains"].items() >= then["domains"].items()
    for kind in "new", "fixed":
        assert sorted(change["domains"] for change in now["changes"][kind]) == sorted(
            change["domains"] for change in then["changes"][kind]
        )


def test_old_results_have_causes_and_an_archived_run_still_shows(healthcheck, store_env):
    def shown(*words):
        return healthcheck(*words, env=store_env).stdout

    lame = CATALOGUE.kind("lame-server").title
    assert (shown("report", 3).count(lame), shown("history", "ferry.example").count(lame)) == (1, 1)
    for form in "text", "html":
        assert "DS07_NOT_SIGNED" in shown("report", 1, "--format", form)


def test_export(now_and_then):
    columns = "domain", "outcome", "worst_level", "level", "testcase", "tag", "servers", "registrar", "sector"

    def rows(text):
        return [[row[column] for column in columns] for row in csv.DictReader(text.splitlines())]

    now, then = now_and_then("export 3 --format csv", "export-3.csv", rows)
    assert now == then
