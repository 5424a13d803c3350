"""Whether a run that lacks an earlier cause could have seen it. Only then is the cause fixed.

`diff` compares two whole results. The ledger outlives results, so it has only the cause's row to go by.
"""

from typing import TYPE_CHECKING

from msgspec import json

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.reason import code_of, family_of
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.report.coverage import Coverage, Gap, Scope, collector_of
from healthcheck.report.tables.connection import Sql, relation

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

ANY_FAMILY, HTTPS, WEB = "~IP", "~https", "~web"

# The run's side of each domain with a row in `absent`, the rows of the ledger that the run lacks.
_NEW = """(
    SELECT domain, unheard, impact_dns, untested, coalesce(shown, []) AS shown
    FROM (FROM domains SEMI JOIN absent USING (domain)) JOIN ? USING (examined)
    LEFT JOIN (SELECT domain, flatten(list(tags)) AS shown
        FROM causes SEMI JOIN absent USING (domain) GROUP BY domain) USING (domain)
)"""
_COULD_SEE = f"""NOT (
    impact_dns IS NOT DISTINCT FROM 'down'
    OR list_has_any(testcases, untested)
    OR list_has_any(tags[:1], shown) -- another cause explains it now
    OR list_has_any(unheard, flatten([string_split(each, '/') FOR each IN servers]))
    OR party NOT IN ('mail', 'web') AND (
        list_has_any(unheard, [if(contains(each, ':'), '~IPv6', '~IPv4') FOR each IN servers])
        OR list_contains(unheard, '{ANY_FAMILY}') AND len(servers) > 0
    )
    OR list_contains(unheard, '{HTTPS}') AND list_has_any(testcases, ?::VARCHAR[])
    OR list_contains(unheard, '{WEB}') AND list_has_any(testcases, ?::VARCHAR[])
)"""


def unheard(result: Result) -> list[str]:
    """The names and addresses of servers that did not answer in full or were left out, and marks for more."""
    found: list[str | None] = []
    for server in result.dns.nameservers if result.dns else ():
        if server.silent or server.lame or not server.address:
            found.append(server.address or server.name)
    left_out = set()
    for host in result.mailservers or ():
        if host.unreachable or host.interrupted or host.tls_failure or host.unmeasured:
            found.append(host.ip or host.name)
            left_out.add(code_of(host.unmeasured or ""))
    for code in result.skipped:
        if code_of(code) not in left_out:
            found += [
                f"~{family}" if (family := family_of(each)) else ANY_FAMILY for each in result.reasons(code)
            ]
    if web := result.webinfo:
        shown = [visit for visit in web.visits() if visit.response_code and not visit.turned_away]
        found += [other.ip for other in web.other_addresses if other.status not in ("works", "differs")]
        if web.https and web.https not in shown:
            found.append(HTTPS)
        if (web.https or web.http) and not shown:
            found.append(WEB)
    return sorted({each for each in found if each})


def could_see(connection: "DuckDBPyConnection", run: Run, catalogue: Catalogue) -> tuple[Sql, Sql]:
    """The run's domains as a relation, and the condition on it and a row of the ledger."""
    scope = Scope(run, catalogue)
    cases = [
        case for (case,) in connection.execute("SELECT DISTINCT unnest(testcases) FROM ledger").fetchall()
    ]

    def untested(examined: str) -> list[str]:
        coverage = json.decode(examined, type=Coverage)
        if coverage.status in ("unserved", "undelegated"):
            return cases
        return [case for case in cases if scope.gap(coverage, case) is Gap.UNMEASURED]

    def of_collectors(*names: str) -> list[str]:
        return [name for name, case in catalogue.cases.items() if collector_of(case.area) in names]

    kinds = connection.execute("SELECT DISTINCT examined FROM domains").fetchall()
    gaps = relation([(each, untested(each)) for (each,) in kinds], examined="VARCHAR", untested="VARCHAR[]")
    return Sql(_NEW, gaps), Sql(_COULD_SEE, of_collectors("tls"), of_collectors("web", "tls", "page"))
