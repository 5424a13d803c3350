"""The HTML report: what a board asks first, and then every figure."""

from healthcheck.report.labels import of_domains
from healthcheck.report.league import League, league
from healthcheck.report.render.html import page
from healthcheck.report.reports import Reports
from healthcheck.report.run_report import RunReport
from healthcheck.report.tables.connection import EVERY, Sql

FIXES, OPERATORS, RUNS = 5, 10, 12  # how many it shows


async def board_report(
    reports: Reports, report: RunReport, where: Sql = EVERY, subject: str = "", asked: League | None = None
) -> bytes:
    """`subject` names the domains that `where` picks. The trend and the usual league are of whole runs."""
    run, whole, table = report.run, where is EVERY, asked
    if table is None and whole and run.has_results:
        table = await league(reports, report, "dns-operator", most=OPERATORS, brief=True)
    earlier = [point for point in await reports.trend(run.domainset) if point.run.testrun < run.testrun]
    return page(
        "report",
        run=run,
        whole=report.summary,
        summary=await report.summary_of(where),
        subject=subject,
        trend=[*earlier, (run, report.summary)][-RUNS:] if whole else [],
        league=table,
        groups=asked.groups if asked else {},
        fixes=(await report.fixes(limit=FIXES, where=of_domains(where))).items if run.has_results else [],
    )
