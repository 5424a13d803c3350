"""Who is asking, what they may do, and whether the request is really theirs."""

import asyncio
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_address

from aiohttp import web

from healthcheck.dashboard.peer import account_at
from healthcheck.dashboard.refusal import Refusal
from healthcheck.store.repositories.users import User, Users, digest_of

API = "/api/v1"
METRICS = "/metrics"
SESSION_COOKIE = "healthcheck_session"
_HOST = re.compile(r"(?:\[(.*)\]|([^:]*))(?::[0-9]+)?")
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP", "Via")


@dataclass(frozen=True)
class Visitor:
    """Without a user, it is the account that runs the dashboard, while there are no users."""

    user: User | None = None
    session: str = ""

    @property
    def sees_all(self) -> bool:
        return self.user is None or self.user.admin

    @property
    def is_admin(self) -> bool:
        return self.user is not None and self.user.admin

    @property
    def name(self) -> str:
        return self.user.name if self.user else ""

    @property
    def may_check(self) -> bool:
        return self.user is None or self.user.admin or self.user.checks

    @property
    def roles(self) -> Mapping[str, str]:
        return self.user.roles if self.user else {}

    def sees(self, domainset: str) -> bool:
        return self.user is None or self.user.admin or domainset in self.user.roles

    def operates(self, domainset: str) -> bool:
        return self.user is not None and (self.user.admin or self.user.roles.get(domainset) == "operator")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_api(request: web.Request) -> bool:
    return request.path.startswith(f"{API}/") or request.path == METRICS


class Gate:
    """Once there has been a user it never opens again, since a proxy may have made loopback public."""

    def __init__(self, users: Users, open: bool) -> None:
        self._users, self._open = users, open

    async def admit(self, request: web.Request) -> Visitor | None:
        """None for someone who has yet to sign in."""
        if self._open and not await self._users.exist():
            _require_local(request)
            await _require_own_account(request)
            return Visitor()
        self._open = False
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and is_api(request):
            user = await self._users.holder(token.strip(), "token")
            return Visitor(user) if user else None
        session = request.cookies.get(SESSION_COOKIE, "")
        user = await self._users.holder(session, "session") if session else None
        return Visitor(user, session) if user else None


def _require_local(request: web.Request) -> None:
    """Another site's name can be made to point here, but it stays in the Host header."""
    host = _HOST.fullmatch(request.headers.get("Host", ""))
    proxied = any(header in request.headers for header in _PROXY_HEADERS)
    if proxied or not host or not is_loopback(host[1] or host[2] or ""):
        raise Refusal(403, "until there is a user, the dashboard answers only as localhost, and to no proxy")


async def _require_own_account(request: web.Request) -> None:
    """Every account can reach loopback, but only this one and root are sure to be able to read the store."""
    peer, own = request.get_extra_info("peername"), request.get_extra_info("sockname")
    if not peer or await asyncio.to_thread(account_at, peer, own) not in (0, os.geteuid()):
        raise Refusal(
            403,
            "until there is a user, the dashboard answers only the account that runs it; "
            "`healthcheck user add NAME --admin` makes the first",
        )


def csrf_token(cookie: str) -> str:
    return digest_of(f"csrf {cookie}")


def is_from_our_page(request: web.Request) -> bool:
    """Whether a browser vouches for it."""
    return is_same_origin(request) and ("Sec-Fetch-Site" in request.headers or "Origin" in request.headers)


def is_same_origin(request: web.Request) -> bool:
    """Browsers send Sec-Fetch-Site only over HTTPS and to loopback. Other clients send neither header."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    origin = request.headers.get("Origin")
    return origin is None or origin.partition("://")[2] == request.host


def set_cookie(request: web.Request, response: web.StreamResponse, name: str, value: str) -> None:
    """Behind a proxy, only the browser's Origin tells that it speaks HTTPS."""
    secure = request.secure or request.headers.get("Origin", "").startswith("https://")
    response.set_cookie(name, value, httponly=True, samesite="Lax", secure=secure)
