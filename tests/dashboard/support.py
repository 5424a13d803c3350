"""A store with two registrars' sets, and a dashboard on it."""

import re
from contextlib import AsyncExitStack, asynccontextmanager
from unittest.mock import patch

import aiohttp
from argon2 import PasswordHasher
from argon2.profiles import CHEAPEST
from msgspec import structs

from healthcheck.config import Settings, override
from healthcheck.dashboard.server import serving
from healthcheck.model import mail, web
from healthcheck.store import open_store
from healthcheck.store.repositories.users import User, Users
from tests.report.support import CATALOGUE, add_run, failed, finding, lame, ns, result
from tests.support.isolation import LOOPBACK
from tests.support.services import free_port

PASSWORD = "a long enough password"
QUICK_HASH = PasswordHasher.from_parameters(CHEAPEST).hash(PASSWORD)
MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'
USERS = (
    User("root", QUICK_HASH, admin=True),
    User("olga", QUICK_HASH, roles={"alder": "operator"}),
    User("vera", QUICK_HASH, roles={"alder": "viewer"}),
)
LAME = "ns2.host1.test"


def marked_up(domain):
    absent = mail.Policy("absent")
    visit = web.Visit(f"https://{domain}/", "10.7.0.1", 200, MARKUP, raw_type=MARKUP)
    return result(
        domain,
        finding("AXFR_AVAILABLE", ns=f"{MARKUP}/10.1.0.1"),
        dkim=mail.MailPolicy(
            mail.Spf("invalid", MARKUP), mail.Dmarc("absent"), mail.MtaSts("absent"), absent
        ),
        mailservers=[mail.MailServer("mx.host1.test", "10.6.0.1", f"220 {MARKUP}", True)],
        mailcheck=[],
        webinfo=web.WebInfo(https=visit, https_works=True),
        whatweb=[web.WhatWeb(visit.url, f"Title {MARKUP}")],
        webcheck=[],
        intermittent={"web04": ["HSTS_ABSENT"]},
    )


async def add_alder(store):
    """Runs 1 and 2, between which a server goes lame for three domains."""
    names = [f"shop{number}.test" for number in range(3)]
    for faults in [], lame(ns(1, 2)):
        results = [*(result(name, *faults) for name in names), result("both.test", provider=2)]
        results += [marked_up("markup.test"), failed("failed.test")]
        await add_run(store, results, "alder")
    await store.sets.add("alder", {each.domain: {"sector": "retail"} for each in results})


async def add_birch(store):
    """Runs 3 and 4, which share a domain and a server with alder's. The last is in progress."""
    recursor = finding("IS_A_RECURSOR", ns=ns(9))
    results = [result("secret.test", recursor, provider=9), result("both.test", recursor, provider=9)]
    results.append(result("shop-secret.test", *lame(ns(1, 2))))
    await store.sets.add("birch", {each.domain: {"owner": "secret"} for each in results})
    await add_run(store, results, "birch")
    await add_run(store, results[:2], "birch", state="running", finished_at=None, total=3)


async def add_users(store):
    for user in USERS:
        await Users(store).add(user)


@asynccontextmanager
async def dashboard(store_settings, others=(), **values):
    """Served in this process. Gives a function that makes a client, for a user if one is named."""
    values = {f"dashboard.{name}": value for name, value in {"port": free_port(), **values}.items()}
    settings = override(
        structs.replace(Settings(), store=store_settings), values | {"net.allow": LOOPBACK} | dict(others)
    )
    async with open_store(store_settings) as store:
        clients = []

        async def client(name=None, token=False, **options):
            new = Client(aiohttp.ClientSession(url, cookie_jar=aiohttp.CookieJar(unsafe=True), **options))
            clients.append(new)
            if token:
                secret = await Users(store).issue(await Users(store).find(name), "token", None)
                new.session.headers["Authorization"] = f"Bearer {secret}"
            elif name:
                assert (await new.login(name)).status == 303
            return new

        async with AsyncExitStack() as stack:
            with patch("healthcheck.dashboard.server.catalogue", return_value=CATALOGUE):
                url = await stack.enter_async_context(serving(store, settings))
            try:
                yield client
            finally:
                for each in clients:
                    await each.session.close()


class Client:
    def __init__(self, session):
        self.session = session

    async def request(self, method, path, **options):
        async with self.session.request(method, path, allow_redirects=False, **options) as response:
            response.body = await response.text()
            return response

    async def get(self, path, **options):
        return await self.request("GET", path, **options)

    async def api(self, path, **params):
        response = await self.get(f"/api/v1{path}", params=params)
        assert response.status == 200, response.body
        return await response.json()

    async def call(self, path, **body):
        return await self.request("POST", f"/api/v1{path}", json=body)

    async def csrf(self, page="/account"):
        return re.search(r'name="csrf" value="(\w+)"', (await self.get(page)).body)[1]

    async def submit(self, path, headers=None, **fields):
        return await self.request("POST", path, data={"csrf": await self.csrf(), **fields}, headers=headers)

    async def login(self, name, password=PASSWORD, path="/login", headers=None):
        fields = {"csrf": await self.csrf("/login"), "name": name, "password": password}
        return await self.request("POST", path, data=fields, headers=headers)
