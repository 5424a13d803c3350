"""Made-up results and runs."""

import time

from healthcheck.config import Settings
from healthcheck.engine.checks.causes.attribution import causes_of
from healthcheck.model.dns import Dns, NameServer
from healthcheck.model.finding import Finding, Level
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.report.diff import compare
from healthcheck.report.reports import Reports
from healthcheck.services.catalogue import catalogue

CATALOGUE = catalogue(Settings())
VERSIONS = dict.fromkeys(CATALOGUE.cases, "1")
CASE_OF = {tag: name for name, case in CATALOGUE.cases.items() for tag in case.tags}


def finding(tag, level=None, **args):
    case = CASE_OF[tag]
    return Finding(Level(level or CATALOGUE.tag(case, tag).level), case, tag, args)


def ns(provider, k=1):
    return f"ns{k}.host{provider}.test/10.{provider}.0.{k}"


def lame(server):
    tags = (
        "CN01_UNEXPECTED_RCODE_SOA_QUERY_UDP",
        "CN02_UNEXPECTED_RCODE_SOA_QUERY_TCP",
        "IS_NOT_AUTHORITATIVE",
    )
    return [finding(tag, ns=server, rcode="REFUSED", proto="UDP") for tag in tags]


def result(domain, *findings, provider=1, servers=None, status="served", dnssec=None, **fields):
    pairs = [server.split("/") for server in servers or (ns(provider, 1), ns(provider, 2))]
    dns = Dns(status, "test", [NameServer(*pair, asn=(64500 + provider,)) for pair in pairs], dnssec)
    return Result(domain, 0, 1e9, 1e9, **{"dns": dns, "dnscheck": list(findings), **fields})


def failed(domain):
    return Result(domain, 0, 1e9, 1e9, failed="it timed out")


async def save(store, number, results):
    for each in results:
        each.testrun, each.causes = number, causes_of(each)
    await store.results.save(results)


async def add_run(store, results, domainset="zone", **fields):
    usual = {
        "collect": ("dnscheck", "mail", "smtp", "web", "tls"),
        "total": len(results),
        "finished_at": time.time(),
        "rule_version": "1",
        "case_versions": VERSIONS,
    }
    run = Run(await store.runs.next_number(), domainset, time.time(), **{**usual, **fields})
    await store.runs.add(run)
    await save(store, run.testrun, results)
    return run


async def report_on(store, results, **fields):
    return await Reports(store, CATALOGUE).open(await add_run(store, results, **fields))


async def diff(store, before, after):
    return await (await compare(store, CATALOGUE, before, after)).diff()


def counts(summary, name):
    """A figure's answers, then how many were not measured and not applicable."""
    figure = summary.figures[name]
    return {row.value: row.count for row in figure.rows if row.count}, figure.unmeasured, figure.inapplicable
