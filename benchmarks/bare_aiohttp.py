"""The yardstick of benchmarks.web: the six URLs of each domain, with no lookups, judging or storing."""

import asyncio
import json
import socket
import ssl
import sys
from pathlib import Path

import aiohttp
import uvloop

AT_ONCE = 100


class Table(aiohttp.abc.AbstractResolver):
    def __init__(self, sites: dict[str, str]) -> None:
        self._sites = sites

    async def resolve(self, host, port=0, family=socket.AF_INET):
        address = self._sites[host.removeprefix("www.")]
        return [{"hostname": host, "host": address, "port": port, "family": family, "proto": 0, "flags": 0}]

    async def close(self) -> None:
        pass


async def main(folder: Path, http_port: int, https_port: int, count: int) -> None:
    sites = json.loads((folder / "sites.json").read_text())
    names = iter(list(sites)[:count])
    trust = ssl.create_default_context(cafile=folder / "roots.pem")
    connector = aiohttp.TCPConnector(
        resolver=Table(sites), ssl=trust, family=socket.AF_INET, keepalive_timeout=1
    )

    async def work(session: aiohttp.ClientSession) -> None:
        for name in names:
            www = f"https://www.{name}:{https_port}/"
            for url in (
                *(www + path for path in ("", "robots.txt", ".well-known/security.txt")),
                f"https://{name}:{https_port}/",
                f"http://www.{name}:{http_port}/",
                f"http://{name}:{http_port}/",
            ):
                async with session.get(url, allow_redirects=False, raise_for_status=True) as response:
                    await response.read()

    async with aiohttp.ClientSession(connector=connector) as session:
        await asyncio.gather(*(work(session) for _ in range(AT_ONCE)))


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1]), *map(int, sys.argv[2:])))
