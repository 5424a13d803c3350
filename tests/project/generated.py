"""The files that are written from the code. `python -m tests.project.generated` brings them up to date."""

import ast
import inspect
import itertools
import json
import textwrap
from pathlib import Path

import msgspec

from healthcheck.config import Settings
from healthcheck.engine import gather
from healthcheck.report.tables.schema import TABLES

PROJECT = Path(__file__).resolve().parents[2]

SETTINGS_HEAD = """\
# Every setting, with its default. Give a file like this with --config or HEALTHCHECK_CONFIG; it needs only
# the settings that you change. The environment beats the file: net.rate is HEALTHCHECK_NET__RATE, with commas
# between the items of a list. A flag beats both.
"""
CASES_HEAD = """\
# Test cases and tags

`healthcheck check --list` prints the same, and `--list --json` gives it to programs. Levels are the defaults;
`checks.levels` changes them. The DNS cases have the ids, tags and levels of
[Zonemaster's specifications](https://github.com/zonemaster/zonemaster/tree/master/docs/public/specifications/tests),
with the differences listed in [differences.md](differences.md).

This page is written from the registry by `python -m tests.project.generated`.
"""
COLUMNS_HEAD = """\
# Columns

These are the [tables](tables.md) of a run. Join them on `testrun` and `domain`.

This page is written from their declarations by `python -m tests.project.generated`.
"""


def comment(text, indent=""):
    return textwrap.fill(
        " ".join(text.split()), 110, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# "
    )


def settings_file():
    lines = [SETTINGS_HEAD]
    for name, section in msgspec.structs.asdict(Settings()).items():
        body = ast.parse(inspect.getsource(type(section))).body[0].body
        notes = {
            field.target.id: note.value.value
            for field, note in itertools.pairwise(body)
            if isinstance(field, ast.AnnAssign) and isinstance(note, ast.Expr)
        }
        lines += [comment(section.__doc__), f"{name}:"]
        for key, value in msgspec.to_builtins(section).items():
            lines += [comment(notes[key], "  "), f"  {key}: {json.dumps(value)}"]
        lines.append("")
    return "\n".join(lines)


def cell(text):
    return text.replace("|", "\\|").replace("<", "\\<").replace("{", "`").replace("}", "`")


def cases_page():
    lines = [CASES_HEAD]
    for area, cases in itertools.groupby(
        gather.catalogue(Settings()).cases.items(), lambda item: item[1].area
    ):
        lines.append(f"## {area}\n")
        for case_id, case in cases:
            lines += [f"### {case_id}\n", f"{case.summary} ({case.cites})\n"]
            lines += ["| Tag | Level | Meaning | Remedy |", "|---|---|---|---|"]
            for name, tag in sorted(case.tags.items(), key=lambda item: (-item[1].level.rank, item[0])):
                lines.append(f"| `{name}` | {tag.level} | {cell(tag.sentence)} | {cell(tag.remedy)} |")
            lines.append("")
    return "\n".join(lines)


def columns_page():
    lines = [COLUMNS_HEAD]
    for name, table in TABLES.items():
        lines += [f"## {name}\n", f"{table.doc}.\n", "| Column | Type | Holds |", "|---|---|---|"]
        lines += [f"| `{column}` | `{type}` | {cell(doc)} |" for column, (type, doc) in table.columns.items()]
        lines.append("")
    return "\n".join(lines)


GENERATED = {
    "docs/columns.md": columns_page,
    "config/healthcheck.yaml": settings_file,
    "docs/checks.md": cases_page,
}

if __name__ == "__main__":
    for file, write in GENERATED.items():
        (PROJECT / file).write_text(write())
