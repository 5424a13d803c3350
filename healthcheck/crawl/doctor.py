"""Whether this host is fit to crawl, and what to do if it is not."""

import asyncio
import ctypes
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Literal, NamedTuple

from healthcheck.config import Settings
from healthcheck.config.rpki import Rpki
from healthcheck.crawl import process
from healthcheck.engine.collect.collector import SharedServices
from healthcheck.engine.collect.egress import Egress
from healthcheck.engine.collect.http.controls import Replies, replaces_certificates
from healthcheck.engine.collect.smtp.controls import strips_starttls
from healthcheck.engine.collect.timeouts import Timeouts
from healthcheck.engine.dns.facts.network import Network
from healthcheck.engine.dns.facts.rpki_file import current_prefixes
from healthcheck.errors import NotMeasured
from healthcheck.model.reason import HostReason, in_words
from healthcheck.store import Store

OPEN_FILES_ADVISED = 8192
DISK_ADVISED = 5 * 10**9
SKEW_TOLERATED = 5
TIME_ERROR = 5  # what adjtimex(2) returns while the clock is not synchronised
TIMEX_SIZE = 512  # more than any platform's struct timex; all zeros only reads the state
RUN_NTP = "Run NTP: `timedatectl set-ntp true`."
PROBE = "doctor"


class Diagnosis(NamedTuple):
    """A warning leaves something unmeasured or slow. A problem keeps the host from crawling."""

    verdict: Literal["ok", "warning", "problem"]
    subject: str
    detail: str
    remedy: str = ""


async def of_network(settings: Settings) -> list[Diagnosis]:
    """The tests that a crawl makes of its paths and its clock."""
    with closing(Network(settings)) as network, closing(Timeouts()) as patience:
        failures = await network.root_controls.survey()
        ports = settings.smtp.port, settings.web.http_port, settings.web.https_port
        families = [ipv6 for ipv6 in (False, True) if network.transport.paths[ipv6, False].worked]
        of_ports = await asyncio.gather(
            *(of_port(network, patience, ipv6, port) for ipv6 in families for port in ports)
        )
        dns_works = any(
            failures[path.name] is None for path in network.transport.paths.values() if not path.tcp
        )
        fault = await network.root_controls.clock_fault()
    clock = (
        Diagnosis("problem", "Clock", in_words(fault), f"Set the clock. {RUN_NTP}") if fault else of_clock()
    )
    return [*of_dns_paths(failures, dns_works), *of_ports, clock]


async def of_port(network: Network, timeout: Timeouts, ipv6: bool, port: int) -> Diagnosis:
    egress = Egress(network, timeout, ipv6, port)
    subject = f"{egress.family} {egress.port}"
    remedy = (
        f"Let this host connect to {egress.name} anywhere, directly. Until then, that part is not measured."
    )
    await egress.test_for_proxy()
    if egress.fault:
        return Diagnosis("warning", subject, in_words(egress.fault), remedy)
    if (is_open := await egress.test_controls()) is None:
        remedy = f"Name a host that answers there in net.{'smtp' if egress.is_smtp else 'web'}_controls."
        return Diagnosis(
            "warning", subject, "no proxy is in the way, but no control has an allowed address", remedy
        )
    if not is_open:
        return Diagnosis("warning", subject, "no control accepts a connection", remedy)
    if fault := await _tampering(network, egress, ipv6):
        return Diagnosis("warning", subject, in_words(fault), remedy)
    return Diagnosis("ok", subject, "works")


async def _tampering(network: Network, egress: Egress, ipv6: bool) -> str | None:
    """What is done to a connection once the real server has accepted it."""
    if egress.is_smtp:
        return HostReason.STARTTLS_STRIPPED if await strips_starttls(egress) else None
    replies = Replies(network, egress.timeout, ipv6, egress.port)
    if not await replies.test_controls():
        return replies.block
    replaced = egress.is_https and await replaces_certificates(egress, SharedServices(network, None))
    return HostReason.TLS_DECRYPTED if replaced else None


def of_dns_paths(failures: Mapping[str, str | None], dns_works: bool) -> Iterator[Diagnosis]:
    for path, why in failures.items():
        if why is None:
            yield Diagnosis("ok", path, "works")
        else:
            remedy = f"Let this host send {path} to port 53 anywhere, with no DNS proxy in between."
            if dns_works:
                yield Diagnosis(
                    "warning", path, in_words(why), f"{remedy} Until then, that part is not measured."
                )
            else:
                yield Diagnosis(
                    "problem", path, in_words(why), f"{remedy} Check --hints and --allow if you set them."
                )


def of_clock() -> Diagnosis:
    now = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())
    adjtimex = getattr(ctypes.CDLL(None), "adjtimex", None)
    state = adjtimex(ctypes.create_string_buffer(TIMEX_SIZE)) if adjtimex else -1
    if 0 <= state < TIME_ERROR:
        return Diagnosis("ok", "Clock", f"{now}, synchronised")
    detail = f"{now}, {'not synchronised' if state == TIME_ERROR else 'not known to be synchronised'}"
    remedy = f"Signatures and certificates are judged by it. {RUN_NTP}"
    return Diagnosis("warning", "Clock", detail, remedy)


def of_skew(redis_time: float) -> Diagnosis:
    skew = abs(time.time() - redis_time)
    detail = f"{skew:.1f} s from Redis's clock"
    if skew <= SKEW_TOLERATED:
        return Diagnosis("ok", "Clock skew", detail)
    return Diagnosis("warning", "Clock skew", detail, "Run NTP on every host of the fleet.")


def of_open_files() -> Diagnosis:
    limit = process.raise_open_file_limit()
    if limit >= OPEN_FILES_ADVISED:
        return Diagnosis("ok", "Open files", f"{limit:,}")
    remedy = f"Raise the hard limit to {OPEN_FILES_ADVISED} or more: LimitNOFILE= or limits.conf."
    return Diagnosis("warning", "Open files", f"only {limit:,}", remedy)


async def of_store(store: Store) -> Diagnosis:
    misc = store.database("misc")
    await misc.put({PROBE: b"{}"})
    await misc.get([PROBE])
    await misc.delete([PROBE])
    if store.path and (free := shutil.disk_usage(store.path).free) < DISK_ADVISED:
        detail = f"{store.where} has only {free / 1e9:.1f} GB free"
        return Diagnosis("warning", "Store", detail, "Make room, or archive old runs.")
    return Diagnosis("ok", "Store", f"{store.where} can be read and written")


def of_rpki(settings: Rpki) -> Diagnosis:
    remedy = (
        "Have `rpki-client -j` or `routinator vrps --format json` write the file every hour, or download "
        "https://console.rpki-client.org/vrps.json as often, and set rpki.file."
    )
    if not settings.file:
        return Diagnosis("warning", "rpki.file", "not set, so routes are not validated", remedy)
    try:
        return Diagnosis("ok", "rpki.file", f"{current_prefixes(settings).count:,} validated prefixes")
    except NotMeasured as reason:
        return Diagnosis("warning", "rpki.file", f"{settings.file}: {in_words(str(reason))}", remedy)


def of_settings(settings: Settings) -> Iterator[Diagnosis]:
    files = {
        "geoip.file": settings.geoip.file,
        "asn.file": settings.asn.file,
        "tls.ca_file": settings.tls.ca_file,
    }
    for name, file in files.items():
        if file and os.path.isfile(file) and os.access(file, os.R_OK):
            yield Diagnosis("ok", name, file)
        elif file:
            yield Diagnosis("problem", name, f"cannot read {file}", "Mend the path or its permissions.")
    if not settings.geoip.file:
        url = time.strftime("https://download.db-ip.com/free/dbip-city-lite-%Y-%m.mmdb.gz", time.gmtime())
        remedy = (
            f"DB-IP Lite is free (CC BY 4.0): download {url}, unpack it with gunzip and set geoip.file. "
            "MaxMind's GeoLite2 City works too."
        )
        yield Diagnosis("warning", "geoip.file", "not set, so results have no countries or cities", remedy)
    yield of_rpki(settings.rpki)
    if not settings.net.contact:
        remedy = "Set it to a URL or a role address, and give this host's addresses a PTR that leads there."
        yield Diagnosis("warning", "net.contact", "not set, so those you crawl cannot reach you", remedy)
