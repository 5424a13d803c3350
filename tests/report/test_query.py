import csv
import gc
import io
import json
import re
from pathlib import Path

import duckdb
import pytest

import healthcheck as api
from healthcheck.config import Settings
from healthcheck.errors import BadInput
from healthcheck.model.dns import Dnssec
from healthcheck.model.impact import Impact
from healthcheck.report.query import answer, write_parquet
from healthcheck.report.tables.connection import Sql
from healthcheck.report.tables.schema import TABLES
from healthcheck.services.tables import open_tables
from tests.project.generated import PROJECT
from tests.report.support import add_run, failed, lame, ns, result

ODD = "=1+1 ?'\x1b[2J"


@pytest.fixture
async def runs(embedded):
    """Two runs, between which b.test lost its name servers."""
    await embedded.sets.add("zone", {"a.test": {"registrar": ODD}, "b.test": {"registrar": "Åby"}})
    good = result("a.test", dnssec=Dnssec("valid"), impact=Impact("working"))
    before = result("b.test", provider=2, dnssec=Dnssec("unsigned"), impact=Impact("working"))
    after = result("b.test", *lame(ns(2)), provider=2, dnssec=Dnssec("unsigned"), impact=Impact("down"))
    return [await add_run(embedded, [good, other, failed("c.test")]) for other in (before, after)]


async def rows_of(tables, sql):
    return [row async for _, page in answer(tables, sql) for row in page]


async def test_the_manuals_questions(embedded, runs):
    *of_one, of_two = re.findall(r"```sql\n(.*?)```", (PROJECT / "docs/tables.md").read_text(), re.DOTALL)
    latest = await open_tables(embedded, Settings(), runs[1:])
    down, servers, signing, networks = [await rows_of(latest, sql) for sql in of_one]
    assert down[:2] == [("Åby", 1, 1), (ODD, 0, 1)]
    assert servers == [("ns1.host2.test", "host2.test", 1)]
    assert signing == [("host1.test", 1, 100), ("host2.test", 1, 0)]
    assert networks == [([64501], 1), ([64502], 1)]
    assert await rows_of(await open_tables(embedded, Settings(), runs), of_two) == [("b.test", 100, 0)]


def beyond_the_tables(folder):
    (folder / "own.csv").write_text("a\n1\n")
    return [
        f"FROM '{folder}/own.csv'",
        f"FROM read_text('{folder}/own.csv')",
        f"FROM glob('{folder}/*')",
        f"COPY domains TO '{folder}/new.csv'",
        f"ATTACH '{folder}/new.db'",
        f"LOAD '{folder}/own.duckdb_extension'",
        "SET enable_external_access = true",
    ]


async def test_a_query_reads_the_tables_and_nothing_else(embedded, runs, tmp_path):
    tables = await open_tables(embedded, Settings(), runs)
    overwrite = f"COPY (SELECT 1) TO '{tables.files['domains'][0]}' (USE_TMP_FILE false)"
    others = overwrite, f"SELECT 1; {overwrite}", f"EXPLAIN ANALYZE {overwrite}", "DROP VIEW domains", ""
    for sql in *beyond_the_tables(tmp_path), *others:
        with pytest.raises(BadInput, match=r"reads only the tables|one SELECT"):
            await rows_of(tables, sql)
    with pytest.raises(BadInput, match="scor"):
        await rows_of(tables, "SELECT scor FROM domains")
    assert await rows_of(tables, "SELECT count(*), '?' FROM domains") == [(6, "?")]
    assert not list(tmp_path.glob("new.*"))


async def test_pythons_connection_is_as_closed_and_has_its_own_files(embedded, runs, tmp_path):
    connection = await api.tables_async(*runs, store=str(embedded.path))
    for sql in beyond_the_tables(tmp_path):
        with pytest.raises((duckdb.PermissionException, duckdb.InvalidInputException)):
            connection.execute(sql)
    file = Path(connection.execute("SELECT current_setting('allowed_paths')[1]").fetchall()[0][0])
    assert not file.is_relative_to(embedded.cache)
    count = connection.sql("SELECT count(*) FROM domains")
    del connection
    gc.collect()
    assert count.fetchall() == [(6,)]
    del count
    gc.collect()
    assert not file.exists()


async def test_the_commands_formats(embedded, runs, healthcheck):
    def query(*words):
        sql = "SELECT labels['registrar'] AS r, score, 1.5 AS r, [true] AS l FROM domains"
        return healthcheck("query", sql, *words, "--store", embedded.path).stdout

    found = json.loads(query("--format", "json", "--run", 1, "--run", "latest"))
    assert [row["score"] for row in found] == [100, 100, None, 100, 0, None]
    assert found[0] == {"r": ODD, "score": 100, "r_3": 1.5, "l": [True]}
    assert list(csv.reader(io.StringIO(query("--format", "csv"))))[1] == [
        r"'=1+1 ?'\x1b[2J",
        "100",
        "1.5",
        "[true]",
    ]
    assert query().splitlines()[2] == "Åby                 0  1.5  [true]"


async def test_parquet_files_hold_the_declared_columns(embedded, runs, tmp_path):
    tables, folder = await open_tables(embedded, Settings(), runs[1:]), tmp_path / "it's" / "out"
    await write_parquet(tables, folder)
    assert sorted(file.name for file in folder.iterdir()) == sorted(f"{name}.parquet" for name in TABLES)
    for name, table in TABLES.items():
        found = duckdb.read_parquet(str(folder / f"{name}.parquet"))
        assert list(map(str, found.types)) == [column.type for column in table.columns.values()]
    await write_parquet(tables, folder, Sql("score = ?", 0))
    assert set(duckdb.read_parquet(str(folder / "servers.parquet"))["domain"].fetchall()) == {("b.test",)}
    with pytest.raises(BadInput, match="cannot write"):
        await write_parquet(tables, folder / "domains.parquet")
