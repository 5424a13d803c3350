import csv
import gzip
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from healthcheck.config.importers import Input
from healthcheck.errors import BadInput
from healthcheck.importers.cells import domain_in, split_entries
from healthcheck.importers.lists import LineCounts, ListFormat, members_of, read_lists
from healthcheck.importers.progress import ProgressReporter
from healthcheck.importers.source import Source

TABLE = 'Holder,Domain,Sector\n"Acme, Inc.",a.example,Health\nMüller,straße.example,\n'
MEMBERS = {
    "a.example": {"Holder": "Acme, Inc.", "Sector": "Health"},
    "xn--strae-oqa.example": {"Holder": "Müller"},
}


def read(content, limits=None, **form):
    data = content.encode() if isinstance(content, str) else content
    tally, said = LineCounts(), []
    source = Source("list", io.BytesIO(data), limits or Input())
    return dict(members_of(source, ListFormat(**form), tally, ProgressReporter(said.append))), tally, said


def zipped(**files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, text in sheets.items():
        sheet = book.create_sheet(title)
        for row in csv.reader(text.splitlines()):
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def separated_by(separator, **options):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, **options).writerows(csv.reader(TABLE.splitlines()))
    return file.getvalue()


@pytest.mark.parametrize(
    ("cell", "domain"),
    [
        (" A.Example. ", "a.example"),
        ("\xa0a\u3002example", "a.example"),
        ("HTTPS://user:pw@WWW.A.example:8443/x?y=@b.example#z", "www.a.example"),
        ("a.example/about", "a.example"),
        ("https://a.example/news,12,title.html;id=1", "a.example"),
        ("a.example  # mine", "a.example"),
        ("straße.example", "xn--strae-oqa.example"),
        ("https://RÄKSMÖRGÅS.example/", "xn--rksmrgs-5wao1o.example"),
        ("xn--ls8h.example", "xn--ls8h.example"),
        ("0/25.2.0.192.in-addr.arpa", "0/25.2.0.192.in-addr.arpa"),
        ("SE.", "se"),
    ],
)
def test_the_domain_in_a_cell(cell, domain):
    assert domain_in(cell) == domain


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("", "empty"),
        ("Total", "no dot"),
        ("a..example", "empty label"),
        ("a.example b.example", "spaces"),
        ("https://a.example/,https://b.example/", "several"),
        ("a.example/about;b.example", "several"),
        ("https://a.example/?x|www.b.example/y", "several"),
        ("me@a.example", "mail address"),
        ("192.0.2.1", "IP address"),
        ("http://[2001:db8::1]/", "IP address"),
        ("12.50", "top-level domain"),
        ("*.a.example", "cannot be part"),
        ("a" * 64 + ".example", "longer than 63"),
    ],
)
def test_why_a_cell_holds_no_domain(cell, cause):
    with pytest.raises(BadInput, match=cause):
        domain_in(cell)


VARIANTS = {
    "clean": TABLE,
    "semicolons": separated_by(";"),
    "tabs": separated_by("\t"),
    "bars": separated_by("|"),
    "all quoted": separated_by(",", quoting=csv.QUOTE_ALL),
    "sep line": "sep=;\r\n" + separated_by(";"),
    "old Mac": TABLE.replace("\n", "\r"),
    "no last newline": TABLE.rstrip(),
    "spaces": TABLE.replace(",a.", " , a.").replace(",Domain,", ", Domain ,"),
    "no-break space": TABLE.replace(" Inc", "\xa0Inc"),
    "upper case": TABLE.replace("a.example", "A.EXAMPLE"),
    "titles": "Our register,,\nExported,2026-01-02,\n,,\n\n" + TABLE + ",,\n \n",
    "commented header": "# " + TABLE,
    "UTF-8 BOM": TABLE.encode("utf-8-sig"),
    "UTF-16": separated_by("\t").encode("utf-16"),
    "UTF-16 BE": ("\ufeff" + TABLE).encode("utf-16-be"),
    "gzip": gzip.compress(TABLE.encode()),
    "zip": zipped(**{"a/list.csv": TABLE, "__MACOSX/a/._list.csv": "x"}),
    "xlsx": workbook(Notes="Read me", Register="Our register\n\n" + TABLE),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_of_a_file_give_the_same_members(variant):
    members, _, said = read(VARIANTS[variant])
    assert (members, said) == (MEMBERS, [])


@pytest.mark.parametrize("separator", [",", "\t", "  "])
def test_rank_list(separator):
    members, _, _ = read(f"1{separator}a.example\r\n2{separator}b.example\r\n")
    assert members == {"a.example": {"column 1": "1"}, "b.example": {"column 1": "2"}}


def test_each_rejected_line_has_its_number_and_the_totals_add_up():
    members, tally, said = read(
        'bad line\n# a "comment, too\n\na.example # one, two\nb..example\nc.example,d.example\ne.example\n'
    )
    assert members == {"a.example": {}, "e.example": {}}
    assert [line.split(":")[0] for line in said] == ["list, line 1", "list, line 5", "list, line 6"]
    assert tally == LineCounts(names=2, rejected=3, skipped=2)


def test_pasted_text_is_split_into_entries():
    text = "https://a.test/,https://b.test/x,1.html; c.test,d.test, # e.test\n# f.test\n\tg.test/#top|h.test"
    assert [domain_in(entry) for entry in split_entries(text)] == [f"{name}.test" for name in "abcdgh"]


@pytest.mark.parametrize("plain", [3, 3000])
@pytest.mark.parametrize("rest", [", Office 1", ";Office 1;", "\tOffice 1", "|Office 1", ',"Office\n1"'])
def test_few_rows_have_a_second_cell(plain, rest):
    members, _, said = read("".join(f"d{n}.example\n" for n in range(plain)) + f"told.example{rest}\n")
    assert (len(members), members["told.example"], said) == (plain + 1, {"column 2": "Office 1"}, [])


@pytest.mark.parametrize("header", ["", "domain,note\n"])
@pytest.mark.parametrize("row", ["d{}.example\n", "d{}.example,x\n"])
def test_a_second_domain_in_a_row_is_never_lost_in_silence(header, row):
    _, _, said = read(header + "".join(map(row.format, range(9))) + "https://a.test/,,https://b.test/\n")
    assert len(said) == 1 and "https://b.test/" in said[0]


def test_a_cell_may_span_lines_but_a_stray_quote_swallows_none():
    members, _, said = read('domain,note\na.example,"x\ny"\nb.example,"open\nc.example,z\nd.example,"q"\n')
    assert members == {"a.example": {"note": "x y"}, "c.example": {"note": "z"}, "d.example": {"note": "q"}}
    assert said == ["list, line 4: rejected 'b.example,\"open': a quotation mark is not closed"]


def test_a_row_that_starts_with_a_hash_is_not_lost_in_silence():
    members, _, said = read("#,Domain\n#N/A,a.example\n#2,b.example\n")
    assert list(members) == ["a.example"]
    assert "line 3: rejected 'b.example'" in said[0]


def test_two_columns_of_domains_need_the_option():
    table = "old,new\na.example,b.example\n"
    with pytest.raises(BadInput, match=r"1 \(old\), 2 \(new\).*--column"):
        read(table)
    assert read(table, column="NEW")[0] == read(table, column="2")[0] == {"b.example": {"old": "a.example"}}
    with pytest.raises(BadInput, match="no column 'newer'"):
        read(table, column="newer")


def test_a_heading_settles_the_column():
    assert list(read("Name server,Domain name\nns.b.example,a.example\n")[0]) == ["a.example"]


def test_repeated_headings_lose_no_label():
    assert read("domain,tag,tag\na.example,x,y\n")[0] == {"a.example": {"tag": "x", "tag 3": "y"}}


def test_the_padding_of_a_fixed_width_export_is_no_part_of_a_label():
    assert read("domain,registrar\na.example,Alder\0\0\n")[0] == {"a.example": {"registrar": "Alder"}}


def test_two_sheets_of_domains_need_the_option():
    book = workbook(One="a.example", Two="b.example")
    with pytest.raises(BadInput, match="--sheet: One, Two"):
        read(book)
    assert list(read(book, sheet="two")[0]) == ["b.example"]


@pytest.mark.parametrize(
    ("encoding", "label", "cause"),
    [("cp1252", "windows-1252", "line 3: not utf-8"), ("utf-16-le", "utf-16le", "not utf-8")],
)
def test_an_unmarked_encoding_needs_the_option(encoding, label, cause):
    with pytest.raises(BadInput, match=f"{cause}.*--encoding"):
        read(TABLE.encode(encoding))
    assert read(TABLE.encode(encoding), encoding=label)[0] == MEMBERS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no domain names"),
        (b"Domain,Sector\n", "no domain names"),
        ("a.example\n".encode("utf-16-le"), "NUL.*--encoding"),
        (gzip.compress(TABLE.encode())[:-9], "cut short"),
        (zipped(a=TABLE)[:-30], "cut short"),
        (zipped(a=TABLE, b=TABLE), "holds 2 files"),
        (zipped(mimetype="ods"), "Save it as xlsx or CSV"),
        (zipped(**{"[Content_Types].xml": "<"}), "cannot be read as an xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_files_say_why(content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("content", "limits", "setting"),
    [
        (lambda: gzip.compress((b"#" * 9999 + b"\n") * 100) * 3000, Input(), "max_ratio"),
        (lambda: zipped(a=b"\n" * 5_000_000), Input(), "max_ratio"),
        (lambda: b"a.example\n" + b"a" * 100_001, Input(), "max_line"),
        (lambda: (b"#" * 999 + b"\n") * 5000, Input(max_megabytes=1), "max_megabytes"),
        (
            lambda: zipped(**{"[Content_Types].xml": " " * 2_000_000}),
            Input(max_workbook_megabytes=1),
            "max_workbook_megabytes",
        ),
    ],
)
def test_limits(content, limits, setting):
    with pytest.raises(BadInput, match=f"input.{setting}"):
        read(content(), limits)


def domains_of(*arguments):
    with read_lists(arguments, Input(), ListFormat(), ProgressReporter()) as (spool, _):
        return [domain for domain, _ in spool]


@pytest.mark.parametrize(
    "argument", ["domain.txt", "other.CSV", "top.zip", "domains.txx", "data.d/list.x1", "domains"]
)
def test_a_mistyped_file_is_no_domain(argument, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "domains.txt").write_text("a.example\n")
    with pytest.raises(BadInput, match=f"there is no file {argument}"):
        domains_of(argument)


def test_files_and_domains_mix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "b.example.txt").write_text("a.example\n")
    assert domains_of("b.example.txt", "b.example", "c.zip.", "https://d.example/x.txt") == [
        "a.example",
        "b.example",
        "c.zip",
        "d.example",
    ]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.text(' ,;|\t"\n#aé', max_size=8), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_is_read_back(notes, separator):
    file = io.StringIO()
    rows = [(f"d{number}.example", note) for number, note in enumerate(notes)]
    csv.writer(file, delimiter=separator).writerows([("domain", "note"), *rows])
    expected = {domain: {"note": " ".join(note.split())} if note.strip() else {} for domain, note in rows}
    assert read(file.getvalue())[0] == expected
