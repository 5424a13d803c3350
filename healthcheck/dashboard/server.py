"""The web server, and what every request passes through."""

import functools
import logging
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler

from healthcheck.config import Settings
from healthcheck.config.dashboard import Dashboard
from healthcheck.dashboard import account, openapi
from healthcheck.dashboard.access import is_api, is_loopback
from healthcheck.dashboard.forms import MAX_BODY
from healthcheck.dashboard.preparing import keep_prepared
from healthcheck.dashboard.refusal import NotExamined, Refusal, missing
from healthcheck.dashboard.rendering import (
    CATALOGUE,
    VISITOR,
    assets,
    html_page,
    json_reply,
    redirect,
    templates,
)
from healthcheck.dashboard.routing import SITE
from healthcheck.dashboard.site import Site
from healthcheck.dashboard.views import OPERATIONS, ROUTES
from healthcheck.dashboard.waiting import Summarising
from healthcheck.errors import BadInput, Unavailable
from healthcheck.report.tables.connection import Incomplete
from healthcheck.services.catalogue import catalogue
from healthcheck.services.checks import open_quota
from healthcheck.services.process import many_open_files
from healthcheck.store import Store
from healthcheck.store.repositories.users import Users

MAX_URL = 256 << 10  # an escaped character takes up to 12 bytes
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


@asynccontextmanager
async def serving(store: Store, settings: Settings) -> AsyncIterator[str]:
    """Serves the dashboard, and gives its URL."""
    own, has_users = settings.dashboard, await Users(store).exist()
    if not has_users and (own.proxies or not is_loopback(own.host)):
        where = "behind a proxy" if is_loopback(own.host) else f"on {own.host!r}"
        raise BadInput(
            f"with no users the dashboard serves only loopback, and not {where}; "
            "`healthcheck user add NAME --admin` makes the first"
        )
    with many_open_files():
        async with open_quota(settings) as rate_limit:
            site = Site(store, settings, catalogue(settings), not has_users, rate_limit)
            async with _listening(site) as address:
                yield address


@asynccontextmanager
async def _listening(site: Site) -> AsyncIterator[str]:
    own = site.settings.dashboard
    tls = _tls(own)
    runner = web.AppRunner(_application(site), access_log=None, shutdown_timeout=2, max_line_size=MAX_URL)
    await runner.setup()
    listener = web.TCPSite(runner, own.host, own.port, ssl_context=tls)
    try:
        try:
            await listener.start()
        except (OSError, UnicodeError) as error:
            raise BadInput(f"cannot listen on {own.host!r} port {own.port}: {error}") from None
        site.background.start(keep_prepared(site), "preparing pages")
        yield f"{listener.name}/"
    finally:
        await runner.cleanup()
        await site.background.close()


def _tls(settings: Dashboard) -> ssl.SSLContext | None:
    if settings.certificate is None:
        if settings.key:
            raise BadInput("setting dashboard.key needs dashboard.certificate")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.certificate, settings.key, password="")
    except OSError as error:
        raise BadInput(f"cannot load dashboard.certificate with its unencrypted key: {error}") from None
    return context


def _application(site: Site) -> web.Application:
    templates()
    application = web.Application(middlewares=[_explain, _admit], client_max_size=MAX_BODY)
    application[SITE], application[CATALOGUE] = site, site.catalogue
    application.add_routes([*ROUTES, *account.routes])
    application.add_routes([web.get("/static/{name}", _static), web.get(openapi.PATH, _description)])
    application.on_response_prepare.append(_add_headers)
    return application


async def _add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers["Server"] = "healthcheck"
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


async def _static(request: web.Request) -> web.Response:
    if request.match_info["name"] not in assets():
        raise missing("file")
    kind, body = assets()[request.match_info["name"]]
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return web.Response(body=body, content_type=kind, charset="utf-8", headers=headers)


async def _description(_request: web.Request) -> web.Response:
    return json_reply(_described())


@functools.cache
def _described() -> openapi.Schema:
    return openapi.describe(OPERATIONS)


@web.middleware
async def _admit(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.match_info.handler in (_static, _description):
        return await handler(request)
    if visitor := await request.app[SITE].gate.admit(request):
        request[VISITOR] = visitor
    elif is_api(request):
        raise Refusal(401, "send a valid token, as `Authorization: Bearer TOKEN`")
    elif request.path != account.LOGIN:
        return await account.to_login(request)
    return await handler(request)


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refusal as error:
        refusal = error
    except web.HTTPRequestEntityTooLarge:
        refusal = Refusal(
            413, f"send at most {MAX_BODY >> 20} MiB; `healthcheck set add` takes a file of any size"
        )
    except web.HTTPMethodNotAllowed as error:
        if request.method == "GET" and not is_api(request):  # the address of a form that was refused
            return redirect("/")
        response = _refuse(request, Refusal(error.status, error.reason.lower()))
        response.headers["Allow"] = error.headers["Allow"]
        return response
    except web.HTTPError as error:
        refusal = missing("page") if error.status == 404 else Refusal(error.status, error.reason.lower())
    except BadInput as error:
        refusal = Refusal(400, str(error))
    except Incomplete as error:
        request.app[SITE].forget_tables()
        refusal = Refusal(503, str(error), retry_after=1)
    except Unavailable as error:
        log.error("%s", error)  # it names our hosts and files, and perhaps another's run
        refusal = Refusal(503, "the store or Redis cannot be used just now; the server's log says why")
    except ConnectionError:
        raise
    except Exception:
        log.exception("%s %s failed", request.method, request.path)
        refusal = Refusal(500, "something went wrong on our side; the server's log says what")
    return _refuse(request, refusal)


def _refuse(request: web.Request, refusal: Refusal) -> web.Response:
    if is_api(request):
        response = json_reply({"error": str(refusal)}, refusal.status)
    else:
        waiting = isinstance(refusal, Summarising)
        title, status = HTTPStatus(refusal.status).phrase.capitalize(), refusal.status
        if waiting:
            title = "One moment"
        elif isinstance(refusal, NotExamined):
            title, status = "Not examined yet", 200
        data = {
            "title": title,
            "message": str(refusal),
            "waiting": waiting,
            "domainset": refusal.domainset if isinstance(refusal, NotExamined) else None,
            "posted": request.method == "POST",
        }
        response = html_page(request, "refusal", data, status)
    if refusal.retry_after:
        response.headers["Retry-After"] = str(refusal.retry_after)
    if refusal.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
