"""Checking passwords: slowly, off the event loop, and only so often."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv6Address, IPv6Network, ip_address, ip_network
from typing import TypeVar

from aiohttp import web

from healthcheck.cache import Cache
from healthcheck.dashboard.refusal import Refusal
from healthcheck.errors import BadInput
from healthcheck.store.repositories.users import User, Users, digest_of, hash_password, is_password

T = TypeVar("T")
WINDOW = 900  # seconds
# Failures in a window. One client cannot lock a user out, and many cannot guess without end.
PER_CLIENT_AND_NAME, PER_CLIENT, PER_NAME = 5, 20, 50
MAX_WAITING = 20


class Passwords:
    def __init__(self, users: Users, proxies: tuple[str, ...]) -> None:
        try:
            self._proxies = [ip_network(proxy) for proxy in proxies]
        except ValueError as error:
            raise BadInput(f"setting dashboard.proxies: {error}") from None
        self._users, self._waiting = users, 0
        self._failures = Cache[tuple[str, str], list[float]](100_000)
        self._thread = ThreadPoolExecutor(1, "argon2")  # each hash takes 64 MB

    async def check(self, request: web.Request, name: str, password: str) -> User | None:
        """An attempt counts as a failure until it has succeeded, so sending many at once gains nothing."""
        if self._waiting >= MAX_WAITING:
            raise Refusal(429, "too many are signing in just now; try again", retry_after=2)
        self._waiting += 1
        try:
            user = await self._users.get(name)
            # Guesses count against one password, so a new one lifts the lockout.
            who = digest_of(f"{name.lower()} {user.password if user else None}")
            client, now = self.client_of(request), time.monotonic()
            counts = self._count(
                {(client, who): PER_CLIENT_AND_NAME, (client, ""): PER_CLIENT, ("", who): PER_NAME}, now
            )
            if not await self._in_thread(lambda: is_password(user, password)):
                return None
        finally:
            self._waiting -= 1
        for failures in counts:
            failures[:] = [moment for moment in failures if moment != now]
        return user

    async def hash(self, password: str) -> str:
        return await self._in_thread(lambda: hash_password(password))

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def _count(self, limits: dict[tuple[str, str], int], now: float) -> list[list[float]]:
        counts = {key: self._failures.get(key) or [] for key in limits}
        for key, failures in counts.items():
            failures[:] = [moment for moment in failures if moment > now - WINDOW]
            if len(failures) >= limits[key]:
                wait = math.ceil(failures[0] + WINDOW - now)
                raise Refusal(429, f"too many wrong passwords; try again in {math.ceil(wait / 60)} min", wait)
        for key, failures in counts.items():
            failures.append(now)
            self._failures.put(key, failures, WINDOW)
        return list(counts.values())

    def client_of(self, request: web.Request) -> str:
        """The nearest address that is not one of our proxies. Anyone with IPv6 has a whole /64."""
        hops = [*",".join(request.headers.getall("X-Forwarded-For", ())).split(","), request.remote or ""]
        for hop in reversed(hops):
            try:
                address = ip_address(hop.strip())
            except ValueError:
                break
            if isinstance(address, IPv6Address):
                address = address.ipv4_mapped or address
            if not any(address in proxy for proxy in self._proxies):
                return str(
                    address if address.version == 4 else IPv6Network((address.packed, 64), strict=False)
                )
        return request.remote or "unknown"
