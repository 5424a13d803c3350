"""A run's tables, and what is asked of them."""

import csv
import gc

import duckdb
import pytest

from healthcheck.model.web import Visit, WebInfo
from healthcheck.report import diff, fix_list
from healthcheck.report.export import Filter, table
from healthcheck.report.render.escaping import csv_of
from healthcheck.report.reports import Reports
from healthcheck.report.tables import cache, copies
from healthcheck.report.tables.cache import Cache
from healthcheck.report.tables.connection import Incomplete
from healthcheck.store.maintenance import retention
from tests.report.support import CATALOGUE, add_run, counts, finding, lame, ns, report_on, result


async def test_figures_that_must_agree_with_the_results(embedded):
    site = WebInfo(https=Visit("https://www.a.test/", "192.0.2.1", 200))
    expired = finding("CERT_EXPIRED", "ERROR", host="www.a.test", ip="192.0.2.1")
    gone = finding("NS_UNREGISTERED", unregistered="gone.test", name="ns.gone.test")
    no_dkim = {"no-selector": ["dkim"]}
    report = await report_on(
        embedded,
        [
            result("www.a.test", status="not-a-zone", webinfo=site, webcheck=[expired], unmeasured=no_dkim),
            result("b.test", *lame(ns(2)), gone, provider=2, unmeasured=no_dkim),
            result("c.test", finding("RPKI_NS_INVALID", ns=ns(1)), gone, unmeasured={"no-tcp": ["zone01"]}),
        ],
    )
    summary = report.summary
    assert counts(summary, "worst-level")[1:] == (0, 0)
    assert (await report.domains("errors:1")).items[-1] == "www.a.test"
    assert counts(summary, "outcome")[0] == {"complete": 2, "gaps": 1}
    assert counts(summary, "left-out")[0] == {"no-tcp": 1}
    assert counts(summary, "unregistered")[0] == {"gone.test": 2}
    assert counts(summary, "rpki-dns") == ({"valid": 1, "invalid": 1}, 0, 1)
    by_address = await report.server("10.2.0.1")
    assert [fix.cause for fix in (await report.fixes(operator=by_address.operator)).items] == ["lame-server"]


async def test_many_parts_in_other_processes_give_the_same(store, monkeypatch):
    def results(faulty):
        return [
            result(f"d{n:04}.test", *lame(ns(n % 3))[: 3 * (n % faulty == 0)], provider=n % 3)
            for n in range(1200)
        ]

    await store.sets.add("zone", {f"d{n:04}.test": {"n": str(n)} for n in range(0, 1300, 2)})
    before, after = await add_run(store, results(400)), await add_run(store, results(200))
    await Reports(store, CATALOGUE).open(before)
    for module, name, size in (cache, "PART", 700), (diff, "BATCH", 2), (fix_list, "BATCH", 2):
        monkeypatch.setattr(module, name, size)
    report = await Reports(store, CATALOGUE).open(after)
    assert len(report.tables.files["domains"]) == 2
    labelled = "SELECT count(*) FROM domains WHERE labels['n']::INTEGER = domain[2:5]::INTEGER"
    assert await report.tables.value(labelled) == 600
    assert [domains async for _, _, domains in (await report.fix_list()).with_domains()] == [
        [f"d{n:04}.test" for n in pair] for pair in ((0, 600), (400, 1000), (200, 800))
    ]
    found = await (await diff.compare(store, CATALOGUE, before, after)).diff()
    assert (found.compared, found.domains["new"], found.domains["persisting"]) == (1200, 3, 3)
    assert (report.tables.files["domains"][0].with_name(copies.FILE)).exists() == (store.path is None)


async def test_csv_is_escaped_as_every_other_csv_is(embedded):
    texts = [
        "plain",
        "a,b",
        'a "b"',
        "=1",
        ' "+1',
        "a;@b",
        "\uff1d1",
        "Åby",
        "a\nb",
        "a\u202eb",
        "a\xa0b",
        "?'",
    ]
    await embedded.sets.add("zone", {f"d{n:02}.test": {"it's?": text} for n, text in enumerate(texts)})
    run = await add_run(embedded, [result(f"d{n:02}.test") for n in range(len(texts))])
    written = b"".join([lines async for lines in table(await Cache(embedded, CATALOGUE).open(run), Filter())])
    expected = csv_of([[text] for text in ["it's?", *texts]])
    assert [row[-1:] for row in csv.reader(written.decode().splitlines())] == [
        *csv.reader(expected.decode().splitlines())
    ]


async def test_tables_are_private_closed_and_go_with_their_run(store, tmp_path):
    hidden = result("a.test", excluded="Ann asked", unmeasured={"opted out: Ann asked": ["smtp"]})
    run = await add_run(store, [hidden])
    tables = await Cache(store, CATALOGUE).open(run)
    assert "Ann" not in str([await tables.rows(f"FROM {name}") for name in tables.files])
    (tmp_path / "other.txt").write_text("private")
    with pytest.raises(duckdb.PermissionException):
        await tables.rows("FROM read_text(?)", str(tmp_path / "other.txt"))
    await retention.drop(store, run, "deleting")
    assert not list(store.cache.iterdir())
    with pytest.raises(Incomplete):
        await tables.rows("FROM domains")


async def test_an_empty_run_has_a_report_and_an_unfinished_one_leaves_no_files(embedded):
    report = await report_on(embedded, [], state="running")
    assert (report.summary.domains, (await report.fixes()).total) == (0, 0)
    del report
    gc.collect()
    assert not list(embedded.cache.glob("*/*"))
