"""The control of STARTTLS: the servers in `net.smtp_controls` ought to offer it, and to shake hands."""

import asyncio
from contextlib import suppress

from healthcheck import doubt
from healthcheck.engine.collect.egress import Egress
from healthcheck.engine.collect.smtp.dialogue import LONGEST_LINE, Dialogue, Visit, our_name
from healthcheck.errors import NotMeasured

CONTROL_SECONDS = 10


async def strips_starttls(egress: Egress) -> bool:
    """Whether some control lacks STARTTLS and none has it, so that a device on our side must be at work."""
    stripped = False
    with doubt.within(None):
        for name, address in (await egress.named_controls()).items():
            visit = Visit(name)
            with suppress(OSError, EOFError, NotMeasured):
                async with egress.timeout(CONTROL_SECONDS):
                    reader, writer = await asyncio.open_connection(address, egress.port, limit=LONGEST_LINE)
                    try:
                        dialogue = Dialogue(reader, writer, visit)
                        await dialogue.greeting()
                        await dialogue.try_starttls(our_name(egress.settings.smtp.ehlo_name, writer))
                    finally:
                        writer.transport.abort()
            if visit.starttls:
                return False
            stripped |= visit.starttls is False
    return stripped
