"""Hand-built results, and a small catalogue to read them with."""

import time

from healthcheck.model.catalogue import CaseInfo, Catalogue, Party, TagInfo
from healthcheck.model.dns import Dns, NameServer
from healthcheck.model.finding import Finding, Level
from healthcheck.model.result import Result
from healthcheck.model.run import Run
from healthcheck.report.reports import Reports

DIG = "dig @{address} {domain} SOA"
TAGS = {
    "B02_NO_WORKING_NS": ("basic02", "CRITICAL", Party.ZONE),
    "B02_UNEXPECTED_RCODE": ("basic02", "ERROR", Party.SERVER),
    "A01_LOCAL_USE_ADDR": ("address01", "ERROR", Party.SERVER),
    "A01_NO_GLOBALLY_REACHABLE_ADDR": ("address01", "ERROR", Party.SERVER),
    "CN01_UNEXPECTED_RCODE_SOA_QUERY_UDP": ("connectivity01", "WARNING", Party.SERVER),
    "CN02_NO_RESPONSE_TCP": ("connectivity02", "WARNING", Party.SERVER),
    "IS_NOT_AUTHORITATIVE": ("delegation04", "WARNING", Party.SERVER),
    "EXTRA_NAME_PARENT": ("delegation07", "ERROR", Party.PARENT),
    "DS03_ILLEGAL_SALT_LENGTH": ("dnssec03", "WARNING", Party.ZONE),
    "DS07_NOT_SIGNED": ("dnssec07", "WARNING", Party.ZONE),
    "IS_A_RECURSOR": ("nameserver01", "ERROR", Party.SERVER),
    "AXFR_AVAILABLE": ("nameserver03", "NOTICE", Party.SERVER),
    "NO_STARTTLS": ("smtp01", "WARNING", Party.MAIL),
    "NO_HSTS": ("web01", "NOTICE", Party.WEB),
}
CATALOGUE = Catalogue({})
for _tag, (_case, _level, _party) in TAGS.items():
    _info = CATALOGUE.cases.setdefault(_case, CaseInfo(_case[:-2], "", "RFC 1034", DIG, {}))
    _info.tags[_tag] = TagInfo(Level(_level), f"{_tag} at {{ns}}.", f"Mend {_tag}.", _party)
VERSIONS = dict.fromkeys(CATALOGUE.cases, "1")


def finding(tag, level=None, **args):
    case, usual, _ = TAGS[tag]
    return Finding(Level(level or usual), case, tag, args)


def ns(provider, k=1):
    return f"ns{k}.host{provider}.test/10.{provider}.0.{k}"


def lame(server):
    tags = "CN01_UNEXPECTED_RCODE_SOA_QUERY_UDP", "CN02_NO_RESPONSE_TCP", "IS_NOT_AUTHORITATIVE"
    return [finding(tag, ns=server) for tag in tags]


def result(domain, *findings, provider=1, servers=None, status="served", dnssec=None, **fields):
    pairs = [server.split("/") for server in servers or (ns(provider, 1), ns(provider, 2))]
    dns = Dns(status, "test", [NameServer(*pair, asn=(64500 + provider,)) for pair in pairs], dnssec)
    return Result(domain, 0, 1e9, 1e9, **{"dns": dns, "dnscheck": list(findings), **fields})


def failed(domain):
    return Result(domain, 0, 1e9, 1e9, failed="it timed out")


async def save(store, number, results):
    for each in results:
        each.testrun = number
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


def counts(summary, name):
    """A figure's answers, then how many were not measured and not applicable."""
    figure = summary.figures[name]
    return {row.value: row.count for row in figure.rows if row.count}, figure.unmeasured, figure.inapplicable
