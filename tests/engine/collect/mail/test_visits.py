import asyncio
from contextlib import closing

from healthcheck.engine.collect.collector import SharedServices
from healthcheck.engine.collect.smtp.visits import SmtpVisits
from healthcheck.engine.dns.facts.network import Network
from healthcheck.model.reason import HostReason

MX = "127.83.0.1"


async def test_a_visit_that_our_outage_spoilt_is_made_again_for_those_who_come_after(tree):
    called, thawed = asyncio.Event(), asyncio.Event()

    async def greet(reader, writer):
        called.set()
        await thawed.wait()
        with closing(writer):
            writer.write(b"220 mx\r\n")
            await reader.readline()
            writer.write(b"250 mx\r\n")
            await reader.readline()

    async with await asyncio.start_server(greet, MX, 0) as server:
        settings = tree.settings({"smtp.port": server.sockets[0].getsockname()[1]})
        with closing(Network(settings)) as network:
            await network.root_controls.start()
            services = SharedServices(network, None)
            visits = services.get(SmtpVisits)
            before = asyncio.create_task(visits.visit(1, MX, 0, "mx.test"))
            await called.wait()
            network.monitor.hand_back(HostReason.FROZEN(seconds=63))
            after = asyncio.create_task(visits.visit(1, MX, 0, "mx.test"))
            thawed.set()
            assert (await before).unmeasured
            assert ((await after).unmeasured, (await after).starttls) == (None, False)
            await services.close()
