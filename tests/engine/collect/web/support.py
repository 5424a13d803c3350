import asyncio
import socket
from contextlib import ExitStack, contextmanager

from tests.support.gathering import tags

BOTH = "@ A {address}\nwww CNAME @"
ONLY_HTTP = {"WEB_NO_HTTPS", "SECURITY_TXT_WITHOUT_HTTPS"}
IMPATIENT = {"web.timeout": 0.3}


def faults(result):
    """The tags, but for the one that every site without IPv6 gets."""
    return tags(result) - {"WEB_NO_IPV6"}


def causes(result):
    """The id and operator of each cause that is worse than a notice, or tells of an expiring certificate."""
    serious = [one for one in result.causes if one.level != "NOTICE" or one.id == "expiring-certificate"]
    return [(cause.id, cause.operator) for cause in serious]


def why(result, case):
    return next((reason for reason, cases in result.unmeasured.items() if case in cases), None)


def endless(head, piece, pause=0):
    async def script(writer):
        writer.write(head)
        while True:
            writer.write(piece)
            await writer.drain()
            await asyncio.sleep(pause)

    return script


def once(data):
    """Send it and hang up."""

    async def script(writer):
        writer.write(data)

    return script


@contextmanager
def black_hole(address, port):
    """A port that drops new connections: its queue is full, and nobody accepts."""
    with ExitStack() as stack:
        stack.enter_context(socket.create_server((address, port), backlog=0))
        stack.enter_context(socket.create_connection((address, port)))
        yield
