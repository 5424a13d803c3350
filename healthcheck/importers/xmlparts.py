"""The XML parts of a workbook, read as streams, at a cost that the file's own size bounds.

Deflate packs millions of elements into a few kilobytes, and one shared string can fill every cell. So all
reading draws on one allowance, which real workbooks stay far below.
"""

import zipfile
from collections.abc import Iterator
from xml.parsers import expat

from healthcheck.errors import BadInput
from healthcheck.importers.source import CHUNK, MEGABYTE, Source

# The allowance is counted in bytes of text. An element costs about as much time as this many.
ELEMENT_COST = 40
FREE_ALLOWANCE = 1_200_000 * ELEMENT_COST  # a sheet's every row may be empty
MAX_DEPTH = 100
MAX_ELEMENT_BYTES = MEGABYTE

Element = tuple[str, str, dict[str, str], str]  # its name and its parent's, without prefix; attributes; text


class XmlParts:
    def __init__(self, source: Source, archive: zipfile.ZipFile) -> None:
        self._source, self._archive = source, archive
        self._allowance = FREE_ALLOWANCE + source.packed_size * source.limits.max_ratio

    def spend(self, cost: int) -> None:
        self._allowance -= cost
        if self._allowance < 0:
            raise BadInput(
                f"{self._source.name} holds far more cells or text than a workbook of its size does "
                "(the setting input.max_ratio). Save it as CSV"
            )

    def elements(self, part: str) -> Iterator[Element]:
        """Each comes when it ends, so children come before their parent."""
        ended: list[Element] = []
        open_elements: list[tuple[str, dict[str, str]]] = [("", {})]
        text: list[str] = []

        def start(name: str, attributes: dict[str, str]) -> None:
            open_elements.append((name.rpartition(":")[2], attributes))
            text.clear()

        def end(_name: str) -> None:
            name, attributes = open_elements.pop()
            ended.append((name, open_elements[-1][0], attributes, "".join(text)))
            text.clear()

        def refuse_doctype(*_declaration: object) -> None:
            raise ValueError(f"{part} has a DOCTYPE")

        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = text.append, refuse_doctype
        unended, is_last = 0, False
        with self._archive.open(part) as file:
            while not is_last:
                chunk = file.read(CHUNK)
                is_last = not chunk
                parser.Parse(chunk, is_last)
                unended = 0 if ended else unended + len(chunk)
                if unended > MAX_ELEMENT_BYTES or len(open_elements) > MAX_DEPTH:
                    raise ValueError(f"{part} has an element that is too long or too deeply nested")
                self.spend(len(chunk) + ELEMENT_COST * len(ended))
                self._source.show_progress()
                yield from ended
                ended.clear()
