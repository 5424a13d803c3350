import csv
import io
import json

import pytest
from selectolax.lexbor import LexborHTMLParser

from healthcheck.errors import BadInput
from healthcheck.model.impact import Impact
from healthcheck.report.board import board_report
from healthcheck.report.diff import compare
from healthcheck.report.group_diff import diff_of
from healthcheck.report.league import league
from healthcheck.report.render import data, text
from healthcheck.report.render.league import lines
from healthcheck.report.reports import Reports
from healthcheck.store.maintenance import retention
from tests.report.support import CATALOGUE, add_run, failed, finding, lame, ns, result

MARKUP = "<b>?'"
REGISTRARS = {"a": "Ash", "b": "Ash", "c": MARKUP, "d": "Elm", "e": "Oak"}


def domain(name, *findings, dns="working", **more):
    return result(f"{name}.test", *findings, impact=Impact(dns), **more)


@pytest.fixture
async def runs(embedded):
    """Between the runs b.test mends its server, c.test goes down, and d.test moves from Elm to Oak."""
    await embedded.sets.add(
        "zone", {f"{name}.test": {"Registrar": each} for name, each in REGISTRARS.items()}
    )
    same = [domain("a"), domain("d"), failed("e.test"), domain("f")]
    first = await add_run(embedded, [*same, domain("b", *lame(ns(2)), dns="down", provider=2), domain("c")])
    await embedded.sets.add("zone", {"d.test": {"Registrar": "Oak"}})
    risk = finding("NS_UNREGISTERED", unregistered="gone.test", name="ns.gone.test")
    second = await add_run(embedded, [*same, domain("b", provider=2), domain("c", risk, dns="down")])
    return first, second


async def table_of(store, run, *arguments):
    reports = Reports(store, CATALOGUE)
    return await league(reports, await reports.open(run), *arguments)


def standings(table):
    return [
        (s.rank, s.group, s.domains, s.scored, s.score, s.change, s.previous_rank) for s in table.standings
    ]


async def test_groups_are_ranked_and_compared_by_each_runs_own_labels(embedded, runs):
    table = await table_of(embedded, runs[1], "registrar")
    assert standings(table) == [
        (1, "Ash", 2, 2, 100, 50, 2),
        (1, "Oak", 2, 1, 100, None, None),
        (3, MARKUP, 1, 1, 0, -100, 1),
        (None, "(none)", 1, 1, 100, 0, None),
    ]
    assert "1 Ash 2 2 100.0 A +50.0 0.0% 0.0%" in " ".join(
        " ".join(line.text for line in lines(table)).split()
    )
    assert (2, "finished", "Ash", "league", "change", 50, None, 2, 0, "") in data.report_rows(
        runs[1], table.groups["Ash"], table
    )
    assert (None, "Oak", 1, 0, None, None, None) in standings(await table_of(embedded, runs[0], "registrar"))
    few = await table_of(embedded, runs[1], "registrar", (), 1)
    assert [each[:3] for each in standings(few)] == [(1, "Ash", 2), (None, "(all others)", 4)]


async def test_operators_among_a_labels_domains(embedded, runs):
    table = await table_of(embedded, runs[1], "dns-operator", [("registrar", "ash")])
    assert standings(table) == [(1, "host1.test", 1, 1, 100, 0, 1), (1, "host2.test", 1, 1, 100, 100, 2)]
    unmeasured = await table_of(embedded, runs[1], "mail-operator")
    assert standings(unmeasured) == [(None, "(none)", 6, 0, None, None, None)]
    with pytest.raises(BadInput, match=r"Registrar.*dns-operator"):
        await table_of(embedded, runs[1], "sector")


async def test_no_change_is_given_from_a_run_that_is_not_comparable(embedded, runs):
    usual = await add_run(embedded, [domain("a")], settings={"score": {}})
    assert "stored no impact" in (await table_of(embedded, usual, "registrar")).note
    strict = await add_run(embedded, [domain("a")], settings={"score": {"warning": 50}})
    table = await table_of(embedded, strict, "registrar")
    assert (table.compared_with, table.standings[0].change) == (None, None)
    assert "other weights" in table.note
    await retention.drop(embedded, runs[0], "archiving")
    assert (await table_of(embedded, runs[1], "registrar")).note == "Not compared with run 1: it is archived."


async def test_who_fixed_what(embedded, runs):
    changes = await compare(embedded, CATALOGUE, *runs)
    found = await diff_of(changes, CATALOGUE, "registrar")
    assert [(group, change, name, cause) for group, change, _, _, name, cause in data.group_diff_rows(found)][
        1:
    ] == [
        ("Ash", "fixed", "b.test", "lame-server"),
        (MARKUP, "new", "c.test", "takeover-risk"),
    ]
    said = [line.text for line in text.who_fixed_what(found, None)]
    assert "Ash: of 2 domains, 1 with fixed problems and 0 with new problems" in said
    for value, compared, fixed in ("ash", 2, 1), ("oak", 2, 0), ("elm", 0, 0):
        part = await diff_of(changes, CATALOGUE, wanted=[("registrar", value)])
        assert (part.compared, part.domains["fixed"], part.domains["new"]) == (compared, fixed, 0)


async def test_the_boards_report(embedded, runs):
    reports = Reports(embedded, CATALOGUE)
    report = await reports.open(runs[1])
    page = LexborHTMLParser(await board_report(reports, report))
    assert [heading.text() for heading in page.css("h2")][:7] == [
        *("Scores and impact", "Takeover risks", "Main figures", "Trend"),
        *("League table, by DNS operator", "Market shares", "What to fix first"),
    ]
    assert page.css_first(".callout").text() == "1 domain could not be examined, or only in part."
    assert "gone.test" in page.css_first("#figure-unregistered").text()
    await retention.drop(embedded, runs[1], "archiving")
    archived = await reports.open(await embedded.runs.get(2))
    assert b"Market shares" in await board_report(reports, archived)


async def test_the_commands(embedded, runs, healthcheck, tmp_path):
    def run(*words):
        return healthcheck(*words, "--store", embedded.path).stdout

    found = json.loads(run("report", 2, "--by", "registrar", "--format", "json"))
    assert (found["league"]["compared_with"], found["league"]["standings"][0]["group"]) == (1, "Ash")
    assert found["groups"]["Ash"]["domains"] == 2
    page = LexborHTMLParser(run("diff", 1, 2, "--by", "registrar", "--format", "html"))
    assert [heading.text() for heading in page.css("h3")] == ["Ash", MARKUP]
    narrowed = run("diff", 1, 2, "--by", "dns-operator", "--label", "registrar=Ash", "--format", "csv")
    assert [row["group"] for row in csv.DictReader(io.StringIO(narrowed))] == ["host2.test"]
    run("export", 2, "--format", "parquet", "--output", tmp_path / "out", "--level", "error")
    assert (tmp_path / "out" / "domains.parquet").exists()
