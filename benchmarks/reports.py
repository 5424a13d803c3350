"""Time the reports on a large made-up run: python -m benchmarks.reports"""

import argparse
import asyncio
import multiprocessing
import random
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.timing import HEALTHCHECK, Timing, print_table, timed

PROVIDERS, HOSTERS = 5000, 20_000
SELF_HOSTED = 0.1  # the share of domains whose name, mail and web servers no other domain uses


def zipf(rng: random.Random, size: int) -> int:
    return int(size ** rng.random())


def address(block: int, number: int) -> str:
    return f"{block}.{number >> 16}.{number >> 8 & 255}.{number & 255}"


def made_up(number: int, run: int, tags: dict[str, list[tuple[str, str, object]]]):
    """A result of all the default collectors. The largest provider has a lame server in run 2."""
    from healthcheck.model import dns, mail, web
    from healthcheck.model.finding import Finding, Level
    from healthcheck.model.result import Place, Result

    rng = random.Random(number)
    domain = "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(4, 12))) + f"{number}.se"
    alone = rng.random() < SELF_HOSTED
    provider, hoster = (HOSTERS + number,) * 2 if alone else (zipf(rng, PROVIDERS), zipf(rng, HOSTERS))
    operator, asn = domain if alone else f"provider{provider}.net", (64500 + provider % 900,)
    servers = [
        dns.NameServer(f"ns{k}.{operator}", ip, asn)
        for k in (1, 2)
        for ip in (address(10 + k, provider), f"2001:db8:{k}::{provider >> 16:x}:{provider & 0xFFFF:x}")
    ]
    named = [f"{server.name}/{server.address}" for server in servers]
    mx, mx_ip, site = f"mx.{operator}", address(20, provider), address(30, hoster)

    def findings(area: str, seed: int, most: int, **args: str) -> list[Finding]:
        """Most faults come with the host, and a few are the domain's own."""
        choices, host = tags[area], random.Random(seed)
        picks = {zipf(host, len(choices)) for _ in range(host.randint(1, most))}
        picks |= {zipf(rng, len(choices))} if rng.random() < 0.2 else set()
        return [Finding(choices[n - 1][2], *choices[n - 1][:2], args) for n in picks] if choices else []

    found = findings("dns", provider, 6, ns_list=";".join(named), domain=domain)
    if run == 2 and provider == 1:
        lame = "connectivity01", "CN01_NO_RESPONSE_UDP"
        found += [Finding(Level.WARNING, *lame, {"ns": server}) for server in named[:2]]
    signed, now = rng.random() < 0.5, time.time()
    certificate = web.Certificate(
        f"www.{domain}", "Example CA", now + rng.randint(-5, 90) * 86400, True, True
    )
    software = rng.choice(["nginx", "Apache", "Microsoft IIS", "LiteSpeed"])
    visits = [
        web.Visit(f"{scheme}://www.{domain}/", site, 200, software, "1.2", "text/html", "utf-8")
        for scheme in ("http", "https")
    ]
    places = [("nameserver", server.name, server.address) for server in servers]
    places += [("mailserver", mx, mx_ip), ("webserver", f"www.{domain}", site)]
    return Result(
        domain,
        run,
        now,
        now,
        inapplicable=[] if signed else [f"dnssec{n:02}" for n in (1, 2, 3, 4, 5, 6, 8, 9, 10, 13, 14, 16)],
        dns=dns.Dns(
            "served", "se", servers, dns.Dnssec("valid", (13,)) if signed else dns.Dnssec("unsigned")
        ),
        dnscheck=found,
        dkim=mail.MailPolicy(
            spf=mail.Spf("valid", "v=spf1 mx -all"),
            dmarc=mail.Dmarc("valid", policy="reject") if rng.random() < 0.4 else mail.Dmarc("absent"),
            mta_sts=mail.MtaSts("absent"),
            tls_rpt=mail.Policy("absent"),
        ),
        mailservers=[
            mail.MailServer(mx, mx_ip, f"{mx} ESMTP", starttls=True, certificate=certificate, dane="absent")
        ],
        mailcheck=findings("mail", provider, 3, host=mx, ip=mx_ip),
        webinfo=web.WebInfo(*visits, https_works=True, redirects_to_https=True, hsts=rng.random() < 0.3),
        whatweb=[web.WhatWeb(visits[1].url, f"Welcome to {domain}", [software])],
        sslscan_web=web.TlsScan(f"www.{domain}", site, "TLSv1.3", certificate),
        webcheck=findings("web", hoster, 4, host=f"www.{domain}", ip=site),
        geoip=[Place(*place, 6 if ":" in place[2] else 4, asn, None, "SE", "Sweden") for place in places],
    )


async def fill(url: str, count: int, runs: int) -> None:
    from msgspec import json

    from healthcheck import gather
    from healthcheck.config import load
    from healthcheck.model.result import Result
    from healthcheck.model.run import Run
    from healthcheck.store import open_store

    settings = load(flags={"store.url": url})
    tags = {"dns": [], "mail": [], "web": []}
    for name, case in gather.catalogue(settings).cases.items():
        area = {"mail": "mail", "smtp": "mail", "web": "web", "tls": "web"}.get(case.area, "dns")
        if case.area != "basic" and name not in ("connectivity01", "nameserver06"):
            tags[area] += [(name, tag, info.level) for tag, info in case.tags.items() if info.remedy]
    json.decode(json.encode(made_up(0, 1, tags)), type=Result)  # an unreadable one would be quick to fold
    async with open_store(settings.store) as store:
        for run in range(1, runs + 1):
            for first in range(0, count, 500):
                results = [made_up(number, run, tags) for number in range(first, min(first + 500, count))]
                await store.results.save(results)
                if run == 1:
                    labels = {
                        r.domain: {"registrar": f"R{zipf(random.Random(r.domain), 200)}"} for r in results
                    }
                    await store.sets.add("zone", labels)
            done = {"collect": settings.crawl.collect, "total": count, "finished_at": time.time()}
            await store.runs.add(Run(run, "zone", time.time(), **done))


async def time_calls(url: str) -> None:
    """What the dashboard's pages ask for. Each call opens the report anew, as a request does."""
    from healthcheck import gather
    from healthcheck.config import load
    from healthcheck.report.history import history
    from healthcheck.report.overview import overview
    from healthcheck.report.reports import Reports
    from healthcheck.store import open_store

    settings = load(flags={"store.url": url})
    catalogue = gather.catalogue(settings)
    async with open_store(settings.store) as store:
        reports, runs = Reports(store, catalogue), await store.runs.all()
        report = await reports.open(runs[-1])
        fixes, [domain] = await report.fixes(), (await report.search("", 0, 1)).items
        calls = {
            "figures": lambda report: asyncio.sleep(0),
            "a large figure's domains": lambda report: report.domains("dnssec:valid", 40_000),
            "a scattered figure's domains": lambda report: report.domains("name-servers:ns1.provider150.net"),
            f"fix list of {fixes.total:,}": lambda report: report.fixes(),
            "its last page": lambda report: report.fixes(fixes.total - 25),
            "an operator's fixes": lambda report: report.fixes(operator="provider1.net"),
            "a fix and its domains": lambda report: report.fix(fixes.items[0].id),
            "a server": lambda report: report.server("ns1.provider1.net"),
            "search of domains": lambda report: report.search("qqq"),
            "search of servers": lambda report: report.search_servers("no-such-server"),
            "trend": lambda _: reports.trend("zone"),
            "a domain's history": lambda _: history(store, catalogue, domain, runs),
        }
        rows = []
        for name, call in calls.items():
            clock, cpu = time.perf_counter(), time.process_time()
            await call(await reports.open(runs[-1]))
            rows.append(
                [name, round(1000 * (time.perf_counter() - clock)), round(1000 * (time.process_time() - cpu))]
            )
        print_table(["Call", "Clock ms", "CPU ms"], rows)
        cpu = time.process_time()
        summary = await overview(store, runs[-1], catalogue)
        print(
            f"The summary of scan: {1000 * (time.process_time() - cpu) / summary.domains:.3f} CPU ms a domain"
        )


def in_another_process(function, *arguments) -> None:
    """A command's peak memory counts its parent's, so this process stays small."""
    process = multiprocessing.Process(target=lambda: asyncio.run(function(*arguments)))
    process.start()
    process.join()
    if process.exitcode:
        raise SystemExit(process.exitcode)


def measure(url: str, count: int, brief: bool) -> None:
    in_another_process(fill, url, count, 1 if brief else 2)
    commands = [
        ("report 1", "builds the summary"),
        ("report 2", "builds it, after run 1's"),
        ("report 2", ""),
        ("report 2 --format html", ""),
        ("report 2 --by registrar", ""),
        ("fixes 2", ""),
        ("fixes 2 --label registrar=R1", ""),
        ("fixes 2 --format json", "every entry"),
        ("diff 1 2", ""),
        ("export 2", ""),
        ("export 2 --level ERROR", ""),
        ("export 2 --format csv", ""),
    ]
    rows = []
    for command, remark in commands[:1] if brief else commands:
        timing = timed(*HEALTHCHECK, *command.split(), "--store", url, keep=False)
        rows.append([f"{command} ({remark})" if remark else command, *timing.cells])
    print_table(["Command", *Timing.HEADINGS], rows)
    in_another_process(time_calls, url)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=int, default=200_000, help="in each of two runs")
    parser.add_argument("--couchdb", action="store_true", help="in place of the embedded store")
    parser.add_argument("--brief", action="store_true", help="one run, its summary and the calls of pages")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        url = f"{folder}/reports.sqlite"
        if arguments.couchdb:
            from tests.support.services import CouchDB

            url = stack.enter_context(CouchDB(Path(folder))).url
        measure(url, arguments.results, arguments.brief)


if __name__ == "__main__":
    main()
