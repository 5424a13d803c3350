"""Log lines on standard error, for a terminal or for the journal."""

import logging
import os
import sys
from contextlib import suppress

from healthcheck.cli.terminal import printable

SYSLOG_PRIORITIES = {"CRITICAL": 2, "ERROR": 3, "WARNING": 4, "INFO": 6, "DEBUG": 7}


class Lines(logging.Formatter):
    """Only a traceback takes several lines, so no text from a server can pose as a line of ours."""

    def __init__(self, stamped: bool) -> None:
        super().__init__()
        self._stamped = stamped
        stderr = os.fstat(sys.stderr.fileno())
        self._to_journal = os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}"

    def format(self, record: logging.LogRecord) -> str:
        lines = [record.getMessage()]
        if record.exc_info:
            lines += [f"  {line}" for line in self.formatException(record.exc_info).split("\n")]
        start = ""
        if self._to_journal:
            start = f"<{SYSLOG_PRIORITIES[record.levelname]}>"
        elif self._stamped:
            start = f"{self.formatTime(record, '%Y-%m-%dT%H:%M:%S%z')} [{record.process}] {record.levelname} "
        return "\n".join(start + printable(line) for line in lines)


class ToStderr(logging.Handler):
    """Looks up sys.stderr each time, since a progress bar replaces it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            sys.stderr.write(self.format(record) + "\n")


def log_to_stderr(stamped: bool) -> None:
    handler = ToStderr()
    handler.setFormatter(Lines(stamped))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("healthcheck").setLevel(logging.INFO)
