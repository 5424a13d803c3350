"""A file or standard input, plain or packed, as lines of bounded length."""

import gzip
import io
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import chain, islice
from typing import IO

import webencodings

from healthcheck.config.importers import Input
from healthcheck.errors import BadInput
from healthcheck.importers.progress import Advance, ProgressReporter

STDIN = "-"
MEGABYTE = 1_000_000
ALWAYS_UNPACKED = 4 * MEGABYTE
CHUNK = 1 << 16
PACKED_CHUNK = 1 << 13  # small, since what gzip has read ahead counts towards the ratio
GZIP, ZIP, OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# zipfile raises RuntimeError for a password, and ValueError for a wild offset.
DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError, ValueError)


@contextmanager
def open_source(path: str, limits: Input, reporter: ProgressReporter) -> Iterator["Source"]:
    name = "standard input" if path == STDIN else path
    with ExitStack() as stack:
        try:
            given = stack.enter_context(open(0 if path == STDIN else path, "rb", closefd=path != STDIN))
            file: IO[bytes] = given
            if not given.seekable() and ZIP.startswith(given.peek(4)[:4]):  # a zip is read from its end
                file = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(given, file)
                file.seek(0)
        except OSError as error:
            raise BadInput(f"cannot read {name}: {error.strerror}") from None
        with reporter.progress(f"Reading {name}", os.fstat(file.fileno()).st_size, "bytes") as advance:
            yield Source(name, file, limits, advance)


class OptionNeeded(BadInput):
    """Input that can be read once the user sets an option, which each interface names in its own way."""

    def __init__(self, option: str, message: Callable[[str], str]) -> None:
        super().__init__(message(f"--{option}"))
        self.option, self.message = option, message


class _Stream(io.RawIOBase):
    """Shows a file's first bytes and counts what was read, without seeking: it may be a pipe."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0
        self.magic = self._head = file.read(4)

    def read(self, size: int = -1) -> bytes:
        data = self._head[:size] or self._file.read(min(size, PACKED_CHUNK))
        self._head = self._head[size:]
        self._count += len(data)
        return data

    def tell(self) -> int:
        return self._count


class Source:
    def __init__(self, name: str, file: IO[bytes], limits: Input, advance: Advance = lambda _: None) -> None:
        self.name, self.file, self.limits = name, file, limits
        self.ends_mid_line = False
        self._advance = advance
        self._position = 0
        with self._readable():
            self._stream = _Stream(file)
            magic = self._stream.magic
            self.archive = zipfile.ZipFile(file) if magic == ZIP else None
        self.is_gzip = magic.startswith(GZIP)
        members = self.archive.namelist() if self.archive else []
        if magic == OLD_EXCEL or "mimetype" in members:
            raise BadInput(f"{name} is an xls, ods or password-protected workbook. Save it as xlsx or CSV")
        self.is_workbook = "[Content_Types].xml" in members
        if self.archive:
            # zipfile unpacks no more than a member declares, but only with these methods.
            if any(member.compress_type not in ZIP_METHODS for member in self.archive.infolist()):
                raise BadInput(f"{name} is packed with another method than deflate. Unpack it first")
            unpacked = sum(member.file_size for member in self.archive.infolist())
            self._check_size(unpacked, self.packed_size)

    @cached_property
    def packed_size(self) -> int:
        """Of a zip file, which is never a pipe."""
        return self.file.seek(0, os.SEEK_END)

    def lines(self, encoding: str = "utf-8", errors: str = "strict") -> Iterator[str]:
        """Without their ends. A byte-order mark overrules `encoding`."""
        if webencodings.lookup(encoding) is None:
            raise BadInput(f"unknown encoding {encoding}. Examples are windows-1252, utf-16le and macintosh")
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        count, rest = 0, ""
        chunks = self._chunks()
        # Unpacking is quick and parsing is not, so a bomb is best found before its first line is given out.
        ahead = list(islice(chunks, 2 * ALWAYS_UNPACKED // CHUNK))
        try:
            texts, _ = webencodings.iter_decode(chain(ahead, chunks), encoding, errors)
            for text in texts:
                lines = (rest + newlines.decode(text)).split("\n")
                longest = max(lines, key=len)
                if len(longest) > self.limits.max_line:
                    raise BadInput(
                        f"{self.name}, line {count + lines.index(longest) + 1}: longer than "
                        f"{self.limits.max_line:,} characters (the setting input.max_line)"
                    )
                rest = lines.pop()
                count += len(lines)
                yield from lines
        except UnicodeDecodeError as error:
            line = count + error.object.count(b"\n", 0, error.start) + 1
            problem = f"{self.name}, line {line}: not {error.encoding} text"
            raise OptionNeeded(
                "encoding",
                lambda option: (
                    f"{problem}. Name the file's encoding with {option}; "
                    "Excel in western Europe and the Americas writes windows-1252"
                ),
            ) from None
        if rest:
            self.ends_mid_line = not newlines.decode("", final=True)
            yield rest

    def show_progress(self) -> None:
        position = (self.file if self.archive else self._stream).tell()
        self._advance(position - self._position)
        self._position = position

    def _chunks(self) -> Iterator[bytes]:
        unpacked = 0
        with self._readable():
            stream = self._unpacked()
            while chunk := stream.read(CHUNK):
                unpacked += len(chunk)
                self.show_progress()
                self._check_size(unpacked, packed=self._position)
                yield chunk

    def _unpacked(self) -> IO[bytes] | gzip.GzipFile | _Stream:
        if self.archive is None:
            return gzip.GzipFile(fileobj=self._stream, mode="rb") if self.is_gzip else self._stream
        files = [name for name in self.archive.namelist() if not _is_clutter(name)]
        if len(files) != 1:
            raise BadInput(f"{self.name} holds {len(files)} files. Unpack it, and name those to read")
        return self.archive.open(files[0])

    def _check_size(self, unpacked: int, packed: int) -> None:
        setting = "max_workbook_megabytes" if self.is_workbook else "max_megabytes"
        megabytes = getattr(self.limits, setting)
        if unpacked > megabytes * MEGABYTE:
            raise BadInput(f"{self.name} holds more than {megabytes:,} MB (the setting input.{setting})")
        if unpacked > max(ALWAYS_UNPACKED, packed * self.limits.max_ratio):
            raise BadInput(
                f"{self.name} unpacks to more than {self.limits.max_ratio} times its size "
                "(the setting input.max_ratio)"
            )

    @contextmanager
    def _readable(self) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            raise BadInput(f"{self.name} is cut short, damaged or locked: {error}") from None


def _is_clutter(member: str) -> bool:
    return member.endswith(("/", ".DS_Store")) or member.startswith("__MACOSX/")
