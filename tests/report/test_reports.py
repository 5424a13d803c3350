"""What is kept of a report, and when it is made anew."""

import asyncio
from contextlib import nullcontext

import pytest
from msgspec.structs import replace

from healthcheck.errors import BadInput, Unavailable
from healthcheck.model.catalogue import Catalogue
from healthcheck.report import reports
from healthcheck.report.render.html import environment
from healthcheck.report.reports import Reports
from healthcheck.store.maintenance import retention
from healthcheck.store.repositories.summaries import Summaries
from tests.report.support import CATALOGUE, add_run, counts, failed, finding, report_on, result, save


def levels(report):
    return counts(report.summary, "worst-level")[:2]


async def test_every_row_leads_to_its_domains_in_pages(store):
    names = sorted(f"d{n}.test" for n in range(2100))
    results = [
        result(name, *[finding("DS07_NOT_SIGNED")][: n % 2], provider=n % 3) for n, name in enumerate(names)
    ]
    run = (await report_on(store, [*results, failed("z.test")])).run
    report = await Reports(store, CATALOGUE).open(run)
    for figure in report.summary.figures.values():
        for row in figure.rows[:1]:
            assert not row.key or (await report.domains(row.key, limit=0)).total == row.count
    page = await report.domains("worst-level:WARNING", 990, 20)
    assert (page.total, page.items) == (1050, names[1::2][990:1010])
    assert (await report.domains("worst-level:~unmeasured")).items == ["z.test"]
    assert (await report.domains("worst-level:OK", 5000)).items == []
    assert (await report.domains("no:such")).total == 0
    server = await report.server("10.1.0.2")
    assert (str(server.location), [role.count for role in server.roles]) == ("AS64501", [700])
    assert await report.server("10.9.9.9") is None


async def test_a_run_is_read_once_until_a_retry_or_new_rules(store):
    builds = []

    async def opened(run, catalogue=CATALOGUE):
        return await Reports(store, catalogue, lambda run: builds.append(run) or nullcontext(int)).open(run)

    run = await add_run(store, [result("a.test"), failed("b.test")])
    assert levels(await opened(run)) == levels(await opened(run)) == ({"OK": 1}, 1)
    assert len(builds) == 1
    parts = await store.database("summary").count()

    await save(store, 1, [result("b.test")])
    run = await store.runs.change(1, lambda run: replace(run, finished_at=run.finished_at + 1))
    assert levels(await opened(run)) == ({"OK": 2}, 0)
    await opened(run, Catalogue({}))
    assert len(builds) == 3
    assert await store.database("summary").count() == parts
    assert len(list((store.cache / "1").iterdir())) == 1


@pytest.mark.parametrize("state", ["running", "cancelled"])
async def test_results_that_arrive_later_are_counted(embedded, state):
    run = await add_run(embedded, [result("a.test")], state=state, total=3)
    assert levels(await Reports(embedded, CATALOGUE).open(run)) == ({"OK": 1}, 0)
    await save(embedded, 1, [result("b.test")])
    report = await Reports(embedded, CATALOGUE).open(run)
    assert (await report.domains("worst-level:OK")).items == ["a.test", "b.test"]


async def test_processes_that_build_at_once_all_get_whole_tables(embedded):
    run = await add_run(embedded, [result("a.test")])
    for report in await asyncio.gather(*(Reports(embedded, CATALOGUE).open(run) for _ in range(3))):
        assert (await report.domains("worst-level:OK")).items == ["a.test"]


async def test_a_report_is_not_kept_if_its_run_changed_meanwhile(embedded):
    run = await add_run(embedded, [result("a.test")])
    await embedded.runs.change(1, lambda run: replace(run, state="archiving"))
    with pytest.raises(Unavailable, match="try again"):
        await Reports(embedded, CATALOGUE).open(run)
    assert await embedded.database("summary").count() == 0
    assert not list(embedded.cache.glob("*/*"))


async def test_an_archived_run_keeps_its_figures_and_its_place_in_the_trend(store):
    first = await report_on(store, [result("a.test", finding("IS_A_RECURSOR")), result("b.test")])
    await retention.drop(store, first.run, "archiving")
    await report_on(store, [result("a.test")], domainset="other")
    await report_on(store, [result("a.test"), result("b.test")])
    await report_on(store, [result("a.test")], state="cancelled")

    reports = Reports(store, Catalogue({}))
    archived = await reports.open(await store.runs.get(1))
    assert archived.summary == first.summary
    assert not (store.cache / "1").exists()
    with pytest.raises(BadInput, match="archived"):
        await archived.fixes()
    points = await reports.trend("zone")
    assert [(run.testrun, summary.figures["worst-level"].count("ERROR")) for run, summary in points] == [
        (1, 1),
        (3, 0),
    ]
    chart = environment().get_template("charts.html").module.trends(points)
    assert "Run 1: 50.0%" in chart
    assert "Run 3: 0.0%" in chart


async def test_a_part_whose_deflated_form_repeats_is_read_back_whole(store):
    parts = {f"1-{n}": bytes(range(n)) * 20_000 + bytes(range(256)) for n in range(1, 40)}
    index = Summaries(store)
    await index.put(parts)
    assert await index.get(parts) == parts


async def test_a_garbled_part_is_named_as_such(embedded):
    await embedded.database("summary").put({"1-part": b'{"deflated":"AAAA"}'})
    with pytest.raises(Unavailable, match="garbled"):
        await Summaries(embedded).get(["1-part"])


async def test_archiving_an_earlier_run_does_not_spoil_the_report_of_a_later_one(embedded, monkeypatch):
    first, second = [await add_run(embedded, [result("a.test")]) for _ in range(2)]
    count = reports.count

    async def overtaken(*arguments):
        monkeypatch.setattr(reports, "count", count)
        await Reports(embedded, CATALOGUE).open(first)
        await retention.drop(embedded, first, "archiving")
        return await count(*arguments)

    monkeypatch.setattr(reports, "count", overtaken)
    assert (await Reports(embedded, CATALOGUE).open(second)).summary.domains == 1
    assert (await embedded.runs.get(first.testrun)).state == "archived"
