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

# As in `diff`, only the test cases whose rules are as they were can tell of a fix.
_FIXES = """
WITH shown AS (
    SELECT step, domain, flatten(list(tags)) AS shown
    FROM (FROM found WHERE step > 0) SEMI JOIN absent USING (step, domain) GROUP BY step, domain
),
compared AS (
    SELECT absent.* REPLACE ([each FOR each IN testcases IF NOT list_contains(reruled, each)] AS testcases),
        unheard, impact_dns, untested, coalesce(shown, []) AS shown
    FROM domains JOIN absent USING (step, domain) JOIN ? USING (step, examined) JOIN ? USING (step, last_run)
    LEFT JOIN shown USING (step, domain)
)
SELECT step, domain, cause FROM compared GROUP BY ALL HAVING bool_and(?)"""
_COULD_SEE = f"""NOT (
    len(testcases) = 0
    OR impact_dns IS NOT DISTINCT FROM 'down'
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


def fixes(
    connection: "DuckDBPyConnection", steps: Sequence[Run], runs: Mapping[int, Run], catalogue: Catalogue
) -> Sql:
    """The step, domain and cause of the entries in the table `absent` that their step could have seen."""
    scopes = {step: Scope(run, catalogue) for step, run in enumerate(steps, 1)}
    cases = [
        case for (case,) in connection.execute("SELECT DISTINCT unnest(testcases) FROM absent").fetchall()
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
    pairs = connection.execute("SELECT DISTINCT step, last_run FROM absent").fetchall()
    gaps = [(*each, untested(*each)) for each in kinds]
    changes = [(*each, reruled(*each)) for each in pairs]
    return Sql(
        _FIXES,
        relation(gaps, step="INTEGER", examined="VARCHAR", untested="VARCHAR[]"),
        relation(changes, step="INTEGER", last_run="INTEGER", reruled="VARCHAR[]"),
        Sql(_COULD_SEE, of_collectors("tls"), of_collectors("web", "tls", "page")),
    )
