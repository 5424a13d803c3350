import asyncio
from itertools import count

import msgspec
import pytest
import uvloop

from healthcheck.demo.pki import Authority
from healthcheck.demo.web import WebServer
from healthcheck.engine.gather import open_gatherer


class Lab:
    """A DNS tree and a web server. Each site is a new domain on a new address."""

    def __init__(self, tree, ca_file):
        self.tree, self.ca, self.ca_file = tree, Authority(), ca_file
        ca_file.write_bytes(self.ca.pem)
        self.web = tree.background.run(WebServer(self.ca).__aenter__())
        self._numbers = count(1)
        tree.zone("host.test")

    def domain(self, records="@ A {address}", **listen):
        number = next(self._numbers)
        name, address = f"site{number}.test", f"127.80.{number // 250}.{number % 250 + 1}"
        self.tree.zone(name, records.format(address=address), ns=["ns1.host.test", "ns2.host.test"])
        self.listen(address, **listen)
        return name, address

    def site(self, records="@ A {address}", *, front=None, **listen):
        name, address = self.domain(records, **listen)
        site = self.web.add(*([f"www.{name}"] if "www" in records else []), name)
        site.name, site.address = name, address
        if front:
            site.https["/"] = front
        return site

    def listen(self, address, **options):
        self.tree.background.run(self.web.listen([address], **options))

    def serve(self, address, port, handler):
        """Any other server. `handler` is that of asyncio.start_server."""
        return self.tree.background.run(asyncio.start_server(handler, address, port))

    def values(self, others=None):
        ports = {"web.http_port": self.web.http_port, "web.https_port": self.web.https_port}
        return {**ports, "tls.ca_file": str(self.ca_file), **(others or {})}

    def gatherer(self, settings=None):
        return open_gatherer(self.tree.settings(self.values(settings)))

    def examine(self, domain, *collectors, settings=None, optouts=()):
        async def examine():
            async with self.gatherer(settings) as gatherer:
                gatherer.obey(list(optouts))
                return await gatherer.gather(domain, 1, collectors or ("web", "tls"))

        result = uvloop.run(examine())
        assert "internal-error" not in result.unmeasured
        return msgspec.json.decode(msgspec.json.encode(result), type=type(result))

    def requests(self, name):
        return [request for request in self.web.requests if request.url.split("/")[2].endswith(name)]


@pytest.fixture(scope="module")
def lab(module_tree, tmp_path_factory):
    lab = Lab(module_tree, tmp_path_factory.mktemp("pki") / "roots.pem")
    yield lab
    module_tree.background.run(lab.web.__aexit__())
