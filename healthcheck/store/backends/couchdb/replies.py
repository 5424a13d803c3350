"""The parts of CouchDB's replies that we read."""

import re
from typing import Any

from msgspec import Raw, Struct

NULL = Raw(b"null")
_HEAD = re.compile(rb'\{"_id":"(?:[^"\\]|\\.)*","_rev":"[^"]*",?')


class Welcome(Struct):
    couchdb: str
    version: str


class Head(Struct, gc=False):
    rev: str
    deleted: bool = False


class Row(Struct, gc=False):
    id: str = ""
    value: Head | None = None
    doc: Raw = Raw()
    error: str | None = None

    @property
    def body(self) -> bytes:
        """The document without the `_id` and `_rev` that CouchDB puts first."""
        doc = memoryview(self.doc)
        head = _HEAD.match(doc)
        return b"{" + doc[head.end() if head else 1 :]


class Rows(Struct):
    rows: list[Row]
    offset: int | None = None
    error: None = None  # set when the server fails halfway through a reply, which then does not decode


class Outcome(Struct, gc=False):
    error: str | None = None
    reason: Any = None
    accepted: bool = False  # by fewer than a quorum of the cluster
