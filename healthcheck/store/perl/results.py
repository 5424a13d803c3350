"""Reading the results of the Perl Healthcheck, which wrote numbers as text and ran DNSCheck's rules."""

from typing import Any

from msgspec import Struct, convert, json

from healthcheck.model.dns import Dns, NameServer
from healthcheck.model.finding import Finding, Level
from healthcheck.model.result import Place, Result


class LogEntry(Struct):
    level: Level
    tag: str  # such as "SOA:MNAME_ERROR"
    args: list[Any] | None = None


class PerlResult(Struct):
    domain: str
    testrun: int
    start: float = 0
    finish: float = 0
    dnscheck: list[LogEntry] | None = None
    geoip: list[dict[str, Any]] | None = None


def read_result(body: bytes) -> Result:
    """Its DNS findings and servers. The other sections measured other things, and are left out."""
    old = json.decode(body, type=PerlResult, strict=False)
    result = Result(old.domain, old.testrun, old.start, old.finish)
    if old.dnscheck is not None:
        result.dnscheck = [_finding(entry) for entry in old.dnscheck if entry.level.rank >= Level.NOTICE.rank]
    if old.geoip is not None:
        result.geoip = [_place(entry) for entry in old.geoip]
        servers = [place for place in result.geoip if place.type == "nameserver"]
        result.dns = Dns(nameservers=[NameServer(place.name, place.address, place.asn) for place in servers])
    return result


def _finding(entry: LogEntry) -> Finding:
    args = {f"arg{position}": value for position, value in enumerate(entry.args or (), 1)}
    return Finding(entry.level, entry.tag.partition(":")[0].lower(), entry.tag, args)


def _place(entry: dict[str, Any]) -> Place:
    known = {name: value for name, value in entry.items() if value not in (None, "", [])}
    version = 6 if ":" in known.get("address", "") else 4
    return convert({"name": "", "address": "", **known, "ipversion": version}, Place, strict=False)
