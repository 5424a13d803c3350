"""Fetching a zone by AXFR."""

import base64
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import dns.exception
import dns.tsig

from healthcheck.config.importers import Zone
from healthcheck.errors import BadInput, Unavailable
from healthcheck.importers.axfr import transfer
from healthcheck.importers.delegations import ZoneCopy, copy_of
from healthcheck.importers.progress import ProgressReporter
from healthcheck.importers.spool import Spool
from healthcheck.names import is_within, normalise

_FAILURES = (OSError, EOFError, UnicodeError, dns.exception.DNSException, BadInput, Unavailable)


@contextmanager
def transferred(settings: Zone, reporter: ProgressReporter) -> Iterator[ZoneCopy]:
    """The zone from the first server that gives all of it, flag domains included."""
    if not settings.name or not settings.servers:
        raise BadInput("name the zone and its servers in the settings zone.name and zone.servers")
    zone, key, flags = normalise(settings.name), _key(settings), flag_domains(settings)
    if strangers := [flag for flag in flags if flag == zone or not is_within(flag, zone)]:
        raise BadInput(f"setting zone.flag_domains: {strangers[0]} is not below {zone}")
    servers = [_host_and_port(server, settings.port) for server in settings.servers]
    for address, port in _addresses(servers, reporter):
        where = f"{zone} from {address}@{port}"
        with Spool() as spool:
            try:
                with reporter.progress(f"Transferring {where}", None, "records") as advance:
                    records = transfer(zone, address, port, key, settings.timeout, advance)
                    copy = copy_of(records, "the transfer", spool, reporter)
                copy.require(flags, "the transfer")
            except _FAILURES as error:
                reporter.say(f"{where}: {_cause(error)}")
                continue
            yield copy
            return
    raise Unavailable(f"no server gave a whole copy of {zone}. Nothing was changed")


def flag_domains(settings: Zone) -> list[str]:
    try:
        return [normalise(flag) for flag in settings.flag_domains]
    except BadInput as cause:
        raise BadInput(f"setting zone.flag_domains: {cause}") from None


def _key(settings: Zone) -> dns.tsig.Key | None:
    if not settings.tsig_name and not settings.tsig_secret:
        return None
    if not settings.tsig_name or not settings.tsig_secret:
        raise BadInput("the settings zone.tsig_name and zone.tsig_secret go together")
    # Neither is quoted in an error: the two may have been swapped.
    try:
        secret = base64.b64decode("".join(settings.tsig_secret.split()), validate=True)
    except ValueError:
        raise BadInput("setting zone.tsig_secret: it is not base64") from None
    algorithm = dns.tsig.HMAC_MD5 if settings.tsig_algorithm == "hmac-md5" else settings.tsig_algorithm
    try:
        return dns.tsig.Key(settings.tsig_name, secret, algorithm)
    except dns.exception.DNSException:
        raise BadInput("setting zone.tsig_name: it is not a DNS name") from None


def _host_and_port(server: str, default: int) -> tuple[str, int]:
    host, has_port, port = server.partition("@")
    if has_port and not (port.isdecimal() and 0 < int(port[:6]) < 65536):
        raise BadInput(f"setting zone.servers: {server!r} is not HOST or HOST@PORT")
    return host, int(port) if has_port else default


def _addresses(servers: list[tuple[str, int]], reporter: ProgressReporter) -> Iterator[tuple[str, int]]:
    for host, port in servers:
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            reporter.say(f"cannot find the server {host} (a port is written HOST@PORT): {error}")
        else:
            yield from dict.fromkeys((str(entry[4][0]), port) for entry in found)


def _cause(error: Exception) -> str:
    match error:
        case EOFError() | ConnectionResetError():
            return "the transfer was cut short"
        case TimeoutError():
            return "no answer in time (the setting zone.timeout)"
        case dns.tsig.PeerBadTime() | dns.tsig.BadTime():
            return "the TSIG signature's time was refused; check both clocks"
        case dns.tsig.PeerError():
            return f"the TSIG key was refused ({error})"
        case OSError():
            return error.strerror or str(error)
    return str(error)
