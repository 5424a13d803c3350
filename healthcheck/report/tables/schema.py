"""The tables, and the SQL type and the meaning of each column."""

from collections.abc import Mapping
from typing import NamedTuple

from healthcheck.report.figures.all import QUESTIONS

TEXT, TEXTS, INTEGER, BOOLEAN = "VARCHAR", "VARCHAR[]", "INTEGER", "BOOLEAN"


class Column(NamedTuple):
    type: str
    doc: str


class Table(NamedTuple):
    doc: str
    columns: dict[str, Column]


def _table(doc: str, **columns: tuple[str, str]) -> Table:
    every = {"testrun": (INTEGER, "The run's number"), "domain": (TEXT, "In A-labels"), **columns}
    return Table(doc, {name: Column(*column) for name, column in every.items()})


def _listed(choices: Mapping[str, object]) -> str:
    return f": {', '.join(choices)}" if choices else ""


TABLES = {
    "domains": _table(
        "A row for each result, with a column for each figure: NULL if not measured, or else ~inapplicable",
        unicode=(TEXT, "An international name in its own letters; NULL for any other"),
        labels=("MAP(VARCHAR, VARCHAR)", "Its labels when the run began"),
        start=("DOUBLE", "When the examination began, in Unix seconds"),
        remark=(TEXT, "Why the result is failed, excluded or partial"),
        score=(INTEGER, "0 to 100; NULL if not measured"),
        **{
            f"{service}_{name}": column
            for service in ("dns", "mail", "web")
            for name, column in (
                ("score", (INTEGER, "Likewise, for one service")),
                ("grade", (TEXT, "A to F")),
            )
        },
        examined=(TEXT, "What was examined, as JSON; the base of each problem is worked out from it"),
        worst_causes=(TEXTS, "Each cause as 'id LEVEL testcase', at its worst level"),
        failed_cases=(TEXTS, "The test cases that found a problem"),
        unheard=(
            TEXTS,
            "Servers that were silent or left out, by address; ~ marks a whole family or service",
        ),
        rname=(TEXT, "The contact in its SOA"),
        **{q.column: (TEXTS if q.many else TEXT, q.title + _listed(q.choices)) for q in QUESTIONS},
    ),
    "findings": _table(
        "A row for each finding",
        position=(INTEGER, "Among the domain's findings, from 0"),
        level=(TEXT, "DEBUG, INFO, NOTICE, WARNING, ERROR or CRITICAL"),
        testcase=(TEXT, "Such as nameserver01"),
        tag=(TEXT, "Such as IS_A_RECURSOR"),
        servers=(TEXT, "Those that it names, as name/address, with spaces between"),
        message=(TEXT, "The finding in words"),
        cause=(TEXT, "The cause that explains it"),
    ),
    "causes": _table(
        "A row for each thing to fix at a domain; an outage of name servers has one for each server",
        fix=(TEXT, "Its id in the fix list"),
        cause=(TEXT, "Such as lame-server"),
        level=(TEXT, "NOTICE, WARNING, ERROR or CRITICAL"),
        party=(TEXT, "server, zone, parent, mail or web"),
        operator=(TEXT, "Who can fix it"),
        server=(TEXT, "The name server that is out of service, or ''"),
        servers=(TEXTS, "Those that have the fault, as name/address"),
        advice=(BOOLEAN, "Whether nothing is broken, and a practice is not followed"),
        weight=(INTEGER, "What it adds to its entry's score in the fix list"),
        testcases=(TEXTS, "Of its findings"),
        tags=(TEXTS, "Of its findings"),
        finding_level=(TEXT, "The worst level of its findings"),
        unregistered=(TEXTS, "For a takeover risk, the domains that do not exist in DNS"),
        repeated=(BOOLEAN, "Whether an earlier row has the same domain, cause and server"),
    ),
    "servers": _table(
        "A row for each address of each server that a domain uses",
        role=(TEXT, "nameserver, mailserver or webserver"),
        name=(TEXT, "The server's name"),
        address=(TEXT, "NULL if it has none"),
        operator=(TEXT, "The registered domain of its name; for a web server, its address"),
        asn=("BIGINT[]", "The autonomous systems that announce the address"),
        asname=(TEXT, "The name of the first"),
        country=(TEXT, "Where the address is"),
    ),
    "coverage": _table(
        "A row for each reason why something has no verdict",
        state=(TEXT, "unmeasured, skipped (some servers), inapplicable, partial or failed"),
        reason=(TEXT, "A code, such as no-ipv6"),
        testcases=(TEXTS, "The test cases and collectors without a verdict"),
    ),
}
