import io
import random
import zipfile
from datetime import datetime, time, timedelta

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from healthcheck.config.importers import Input
from healthcheck.errors import BadInput
from healthcheck.importers import xmlparts
from healthcheck.importers.source import Source
from healthcheck.importers.workbook import workbook_rows

DOMAIN = '<row><c t="inlineStr"><is><t>a.test</t></is></c></row>'
SHARED = '<c t="s"><v>0</v></c>'


def parts_of(rows="", strings="", styles="", sheets=1):
    types = "".join(
        f'<Override PartName="/xl/{kind}.xml" ContentType="x.spreadsheetml.{kind}+xml"/>'
        for kind in ("sharedStrings", "styles")
    )
    listed = "".join(f'<sheet name="s{number}" r:id="r"/>' for number in range(sheets))
    return {
        "[Content_Types].xml": f"<Types>{types}</Types>",
        "xl/workbook.xml": f'<workbook xmlns:r="r"><sheets>{listed}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": '<R><Relationship Id="r" Type="x/worksheet" Target="sheet.xml"/></R>',
        "xl/sheet.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
        "xl/sharedStrings.xml": f"<sst>{strings}</sst>",
        "xl/styles.xml": f"<styleSheet><cellXfs>{styles}</cellXfs></styleSheet>",
    }


def read_file(file):
    source = Source("book", file, Input())
    return {row.line: row.cells for row in workbook_rows(source, source.archive, None) if row.cells}


def read(parts, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    file.seek(0)
    return read_file(file)


@pytest.mark.parametrize("epoch", [datetime(1899, 12, 30), datetime(1904, 1, 1)])
def test_values_are_read_as_they_are_shown(epoch):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.epoch = epoch
    moments = [datetime(2026, 1, 2), datetime(2026, 1, 2, 3, 4), time(5, 6), timedelta(hours=26)]
    book.active.append(["a.test", None, 7, -1.5, True, "#N/A", "å & <b>", *moments])
    book.active["C4"] = "far"
    book.create_sheet("Old").append(["b.test"])
    book["Old"].sheet_state = "hidden"
    book.save(file)
    file.seek(0)
    shown = ["2026-01-02", "2026-01-02 03:04:00", "05:06:00", "1 day, 2:00:00"]
    assert read_file(file) == {
        1: ["a.test", "", "7", "-1.5", "True", "#N/A", "å & <b>", *shown],
        4: ["", "", "far"],
    }


def test_rich_text_formulas_escapes_and_prefixes():
    strings = "<si><r><t>a.</t></r><r><t>test</t></r><rPh><t>guide</t></rPh></si>"
    formula = '<x:c xmlns:x="x" t="str"><x:f>A1</x:f><x:v>one_x000D_two_x005F_x000D_</x:v></x:c>'
    assert read(parts_of(f"<row>{SHARED}{formula}</row>", strings)) == {1: ["a.test", "one\rtwo_x000D_"]}


BOMBS = {
    "wide row": (lambda: parts_of(f"{DOMAIN}<row>{'<c/>' * 20_000}</row>"), "columns"),
    "far row": (lambda: parts_of(f'{DOMAIN}<row r="9999999999"/>'), "rows"),
    "far cells": (lambda: parts_of(DOMAIN + '<row><c r="ALL1"><v>1</v></c></row>' * 5000), "max_ratio"),
    "unknown elements": (lambda: parts_of(DOMAIN + "<x/>" * 200_000), "max_ratio"),
    "deep": (lambda: parts_of("<x>" * 100_000), "nested"),
    "long attribute": (lambda: parts_of(f'<row x="{"x" * 2_000_000}"/>'), "too long"),
    "styles": (
        lambda: parts_of(f"{DOMAIN}<row><c><v>1</v></c></row>", styles="<xf/>" * 200_000),
        "max_ratio",
    ),
    "many strings": (lambda: parts_of(DOMAIN, "<si/>" * 200_000), "max_ratio"),
    "many runs": (lambda: parts_of(DOMAIN, f"<si>{'<t>xxxxxxxx</t>' * 5000}</si>"), "32,767"),
    "one string in every row": (
        lambda: parts_of(DOMAIN + f"<row>{SHARED}</row>" * 1000, f"<si><t>{'x' * 30_000}</t></si>"),
        "max_ratio",
    ),
    "one string in every column": (
        lambda: parts_of(f"<row>{SHARED * 1000}</row>", f"<si><t>{'x' * 30_000}</t></si>"),
        "max_line",
    ),
    "many sheets": (lambda: parts_of(DOMAIN, sheets=1001), "1,000 sheets"),
    "one part as every sheet": (lambda: parts_of("<x/>" * 10_000, sheets=1000), "max_ratio"),
    "entities": (
        lambda: parts_of() | {"xl/sheet.xml": '<!DOCTYPE x [<!ENTITY a "b">]><x>&a;</x>'},
        "DOCTYPE",
    ),
}


@pytest.mark.parametrize("kind", BOMBS)
def test_a_small_file_cannot_make_much_work(kind, monkeypatch):
    monkeypatch.setattr(xmlparts, "FREE_ALLOWANCE", xmlparts.FREE_ALLOWANCE // 20)  # for a quick test
    make, cause = BOMBS[kind]
    with pytest.raises(BadInput, match=cause):
        read(make())


def test_an_ordinary_workbook_pays_for_itself_by_its_size(monkeypatch):
    monkeypatch.setattr(xmlparts, "FREE_ALLOWANCE", 0)
    book, file = openpyxl.Workbook(), io.BytesIO()
    for number in range(2000):
        book.active.append([f"d{number}.test", *["the same text"] * 10])
    book.save(file)
    file.seek(0)
    assert len(read_file(file)) == 2000


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_method_that_zipfile_unpacks_without_bound_is_refused(method):
    with pytest.raises(BadInput, match="deflate"):
        read(parts_of(DOMAIN), method)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.integers())
def test_a_damaged_workbook_is_read_or_refused(seed):
    chance = random.Random(seed)
    cells = f'{SHARED}<c r="C2" s="0"><v>45000</v></c><c t="d"><v>2026-01-02</v></c>'
    parts = parts_of(f'{DOMAIN}<row r="2">{cells}</row>', "<si><t>x</t></si>", '<xf numFmtId="14"/>')
    name = chance.choice([*parts, *["xl/sheet.xml"] * 6])
    at = chance.choice([at for at, letter in enumerate(parts[name]) if letter in '">']) + 1
    parts[name] = (
        parts[name][:at] + chance.choice(["-", "9" * 400, "x", "1e999", "<", " "]) + parts[name][at:]
    )
    try:
        assert read(parts)
    except BadInput as refusal:
        assert str(refusal).startswith("book ")
