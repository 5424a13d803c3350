"""The rows of an xlsx workbook (ECMA-376).

openpyxl's reader is not used, since it holds a whole row, and every style, as objects: a file of 200 kB can
take a gigabyte.
"""

import posixpath
import re
import zipfile
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from typing import NamedTuple
from xml.parsers.expat import ExpatError

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

from healthcheck.errors import BadInput
from healthcheck.importers.layout import Row, holds_domains, look_ahead
from healthcheck.importers.source import DAMAGE, OptionNeeded, Source
from healthcheck.importers.xmlparts import ELEMENT_COST, XmlParts

# Excel's own limits.
MAX_ROWS, MAX_CELLS_IN_A_ROW, MAX_CELL_TEXT, MAX_FORMAT_CODE = 1_048_576, 16_384, 32_767, 255
MAX_COLUMNS, MAX_SHEETS = 1000, 1000
ROW_COST, COLUMN_COST, NUMBER_COST = 15 * ELEMENT_COST, ELEMENT_COST // 2, 2 * ELEMENT_COST
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F)_")  # a control character, or the underscore itself


class Sheet(NamedTuple):
    title: str
    part: str
    visible: bool


def workbook_rows(source: Source, archive: zipfile.ZipFile, wanted: str | None) -> Iterator[Row]:
    """Those of the wanted sheet, or of the only visible one that holds domains."""
    with _readable(source):
        book = Workbook(XmlParts(source, archive), source.limits.max_line)
        yield from book.rows(_choose_sheet(book, source.name, wanted))


def _choose_sheet(book: "Workbook", where: str, wanted: str | None) -> Sheet:
    if wanted is None:
        choice = [
            sheet
            for sheet in book.sheets
            if sheet.visible and holds_domains(look_ahead(book.rows(sheet), Row.has_content))
        ]
        problem = "has domains on several sheets" if choice else "has no sheet that starts with domains"
    else:
        choice = [sheet for sheet in book.sheets if sheet.title.casefold() == wanted.casefold()]
        problem = f"has no sheet {wanted!r}"
    if len(choice) != 1:
        titles = ", ".join(sheet.title[:80] for sheet in choice or book.sheets)
        raise OptionNeeded("sheet", lambda option: f"{where} {problem}. Pick one with {option}: {titles}")
    return choice[0]


class Workbook:
    def __init__(self, parts: XmlParts, max_row_text: int) -> None:
        self._parts, self._max_row_text = parts, max_row_text
        self._epoch = WINDOWS_EPOCH
        self._part_of_kind = {
            attributes["ContentType"].rpartition("spreadsheetml.")[2]: attributes["PartName"].lstrip("/")
            for name, _, attributes, _ in parts.elements("[Content_Types].xml")
            if name == "Override"
        }
        main = (part for kind, part in self._part_of_kind.items() if kind.endswith(".main+xml"))
        self.sheets = self._read_sheets(next(main, "xl/workbook.xml"))
        self._strings, self._string_ends = bytearray(), array("Q", [0])
        if part := self._part_of_kind.get("sharedStrings+xml"):
            self._read_strings(part)

    def rows(self, sheet: Sheet) -> Iterator[Row]:
        cells: list[str] = []
        number = column = size = 0
        for name, attributes, text in self._with_text(sheet.part, "c"):
            if name == "c":
                letters = attributes.get("r", "").rstrip("0123456789")
                column = column_index_from_string(letters) if letters else column + 1
                if column > (MAX_COLUMNS if text else MAX_CELLS_IN_A_ROW):
                    raise ValueError(f"a row has more than {MAX_COLUMNS:,} columns")
                if text:
                    cells += [""] * (column - len(cells))
                    cells[column - 1] = value = self._value(text, attributes)
                    if (size := size + len(value)) > self._max_row_text:
                        raise ValueError("a row is longer than the setting input.max_line allows")
            elif name == "row":
                previous, number = number, max(int(float(attributes.get("r", 0))), number + 1)
                if number > MAX_ROWS:
                    raise ValueError(f"a sheet has more than {MAX_ROWS:,} rows")
                for left_out in range(previous + 1, number):
                    self._parts.spend(ELEMENT_COST)
                    yield Row(left_out, [])
                if cells:
                    self._parts.spend(ROW_COST + COLUMN_COST * len(cells) + size)
                yield Row(number, cells)
                cells, column, size = [], 0, 0

    def _read_sheets(self, part: str) -> list[Sheet]:
        folder, file = posixpath.split(part)
        targets = {
            attributes["Id"]: posixpath.normpath(posixpath.join("/", folder, attributes["Target"]))[1:]
            for _, _, attributes, _ in self._parts.elements(posixpath.join(folder, "_rels", f"{file}.rels"))
            if attributes.get("Type", "").endswith("/worksheet")
        }
        sheets = []
        for name, _, attributes, _ in self._parts.elements(part):
            if name == "workbookPr" and attributes.get("date1904") in ("1", "true"):
                self._epoch = MAC_EPOCH
            elif name == "sheet":
                id = next((value for key, value in attributes.items() if key.endswith(":id")), "")
                if id in targets:
                    visible = attributes.get("state", "visible") == "visible"
                    sheets.append(Sheet(attributes["name"], targets[id], visible))
                if len(sheets) > MAX_SHEETS:
                    raise ValueError(f"it has more than {MAX_SHEETS:,} sheets")
        return sheets

    def _read_strings(self, part: str) -> None:
        """They are kept end to end, since an object for each would take several times the memory."""
        for name, _, text in self._with_text(part, "si"):
            if name == "si":
                self._strings += text.encode()
                self._string_ends.append(len(self._strings))

    def _with_text(self, part: str, holder: str) -> Iterator[tuple[str, dict[str, str], str]]:
        """Rows, and each `holder` with the text of its value or its runs, less any phonetic guide."""
        held = ""
        for name, parent, attributes, text in self._parts.elements(part):
            if name == holder or name == "row":
                if "_x" in held:
                    held = _ESCAPED.sub(lambda match: chr(int(match[1], 16)), held)
                yield name, attributes, held
                held = ""
            elif name == "v" or (name == "t" and parent != "rPh"):
                held += text
                if len(held) > MAX_CELL_TEXT:
                    raise ValueError(f"a cell has more than {MAX_CELL_TEXT:,} characters")

    def _value(self, text: str, cell: dict[str, str]) -> str:
        match cell.get("t", "n"):
            case "s":
                start, end = self._string_ends[int(text)], self._string_ends[int(text) + 1]
                return self._strings[start:end].decode()
            case "b":
                return str(text in ("1", "true"))
            case "d":
                return _shown(from_ISO8601(text))
            case "n":
                return self._number(text, int(cell.get("s") or 0))
        return text

    def _number(self, text: str, style: int) -> str:
        """A date is a number whose style says so."""
        number = int(text) if text.lstrip("-").isdigit() else float(text)
        self._parts.spend(NUMBER_COST)
        if (is_duration := self._date_styles.get(style)) is None:
            return str(number)
        try:
            return _shown(from_excel(number, self._epoch, timedelta=is_duration))
        except (OverflowError, ValueError):
            return str(number)

    @cached_property
    def _date_styles(self) -> dict[int, bool]:
        """Whether each of them shows a duration."""
        part = self._part_of_kind.get("styles+xml")
        formats = {
            id: is_timedelta_format(code) for id, code in BUILTIN_FORMATS.items() if is_date_format(code)
        }
        styles, count = {}, 0
        for name, parent, attributes, _ in self._parts.elements(part) if part else ():
            if name == "numFmt" and parent == "numFmts":
                id, code = int(attributes["numFmtId"]), attributes["formatCode"][:MAX_FORMAT_CODE]
                self._parts.spend(ELEMENT_COST * len(code))
                formats.pop(id, None)
                if is_date_format(code):
                    formats[id] = is_timedelta_format(code)
            elif name == "xf" and parent == "cellXfs":
                if (id := int(attributes.get("numFmtId", 0))) in formats:
                    styles[count] = formats[id]
                count += 1
        return styles


def _shown(moment: object) -> str:
    return str(moment).removesuffix(" 00:00:00") if isinstance(moment, datetime) else str(moment)


@contextmanager
def _readable(source: Source) -> Iterator[None]:
    try:
        yield
    except (*DAMAGE, ExpatError, LookupError, OverflowError) as error:
        raise BadInput(f"{source.name} cannot be read as an xlsx workbook: {str(error)[:200]}") from None
