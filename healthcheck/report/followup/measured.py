"""Whether a run that lacks an earlier cause could have seen it. Only then is the cause fixed.

`diff` compares two whole results. The ledger outlives results, so it has only the cause's row to go by.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import json

from healthcheck.model.catalogue import Catalogue
from healthcheck.model.reason import code_of, family_of
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.report.coverage import Coverage, Gap, Scope, collector_of, same_rules
from healthcheck.report.tables.connection import Sql, relation

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

ANY_FAMILY, HTTPS, WEB = "~IP", "~https", "~web"

# What each step found at the domains that lack a cause.
_LATER = """
CREATE TABLE later AS SELECT step, domain_key, unheard, impact_dns, untested
FROM domains SEMI JOIN absences USING (step, domain_key) JOIN ? USING (step, examined)"""
_SHOWN = """
CREATE TABLE shown AS SELECT step, domain_key, hash(unnest(tags)) AS tag, true AS shown
FROM (FROM found WHERE testrun > 0) SEMI JOIN absences USING (step, domain_key)"""

# As in `diff`, only the test cases whose rules are as they were can tell of a fix.
_FIXES = """
WITH compared AS (
    SELECT * REPLACE ([each FOR each IN testcases IF NOT list_contains(reruled, each)] AS testcases)
    FROM (
        SELECT key, step AS source, party, servers, testcases, hash(tags[1]) AS tag, last_run
        FROM sources WHERE NOT was_fixed
    ) JOIN absences USING (key, source) JOIN ? USING (step, last_run) JOIN later USING (step, domain_key)
    LEFT JOIN shown USING (step, domain_key, tag)
)
SELECT key, step FROM compared GROUP BY ALL HAVING bool_and(?)"""
_COULD_SEE = f"""NOT (
    len(testcases) = 0
    OR impact_dns IS NOT DISTINCT FROM 'down'
    OR list_has_any(testcases, untested)
    OR shown IS NOT NULL -- another cause explains it now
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


def fixes(
    connection: "DuckDBPyConnection", steps: Sequence[Run], runs: Mapping[int, Run], catalogue: Catalogue
) -> Sql:
    """The key and step of those `absences` that are fixes. The tables are those of `advance`."""
    scopes = {step: Scope(run, catalogue) for step, run in enumerate(steps, 1)}
    cases = [
        case for (case,) in connection.execute("SELECT DISTINCT unnest(testcases) FROM sources").fetchall()
    ]

    def untested(step: int, examined: str) -> list[str]:
        coverage = json.decode(examined, type=Coverage)
        if coverage.status in ("unserved", "undelegated"):
            return cases
        return [case for case in cases if scopes[step].gap(coverage, case) is Gap.UNMEASURED]

    def reruled(step: int, last_run: int) -> list[str]:
        """The rules of a deleted run are not known."""
        before = runs.get(last_run)
        return [case for case in cases if not before or not same_rules(before, steps[step - 1], case)]

    def of_collectors(*names: str) -> list[str]:
        return [name for name, case in catalogue.cases.items() if collector_of(case.area) in names]

    kinds = connection.execute("SELECT DISTINCT step, examined FROM domains").fetchall()
    last_runs = connection.execute("SELECT DISTINCT last_run FROM sources").fetchall()
    gaps = [(*each, untested(*each)) for each in kinds]
    changes = [(step, last, reruled(step, last)) for step in scopes for (last,) in last_runs]
    later = Sql(_LATER, relation(gaps, step="INTEGER", examined="VARCHAR", untested="VARCHAR[]"))
    connection.execute(later.text, later.parameters)
    connection.execute(_SHOWN)
    return Sql(
        _FIXES,
        relation(changes, step="INTEGER", last_run="INTEGER", reruled="VARCHAR[]"),
        Sql(_COULD_SEE, of_collectors("tls"), of_collectors("web", "tls", "page")),
    )
