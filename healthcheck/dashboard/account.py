"""Signing in and out, and changing one's password."""

import logging
import re
import secrets
import time

from aiohttp import web
from msgspec.structs import replace

from healthcheck.dashboard.access import SESSION_COOKIE, Visitor, csrf_token, is_from_our_page, set_cookie
from healthcheck.dashboard.forms import own_form, read_form
from healthcheck.dashboard.refusal import Refusal, missing
from healthcheck.dashboard.rendering import VISITOR, html_page, redirect, url
from healthcheck.dashboard.routing import SITE, Call, Data, Done, View, go_on, posted
from healthcheck.dashboard.site import Visit
from healthcheck.errors import BadInput
from healthcheck.services.users import set_password
from healthcheck.store.repositories.users import User

LOGIN, LOGIN_COOKIE = "/login", "healthcheck_login"
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")

log = logging.getLogger(__name__)
routes = web.RouteTableDef()


def _destination(request: web.Request) -> str:
    wanted = request.query.get("next", "")
    return wanted if _OWN_PATH.fullmatch(wanted) else "/"


async def to_login(request: web.Request) -> web.Response:
    """For one who is not signed in. A form is shown again afterwards, on the page that it came from."""
    if request.method != "POST" or request.path == "/logout":
        return redirect(url(LOGIN, next=request.raw_path if request.method == "GET" else None))
    page = (await read_form(request)).fields.get("page", "")
    page = page if _OWN_PATH.fullmatch(page) and len(page) < 2000 else "/"
    response = redirect(url(LOGIN, next=page, unsent=1))
    await request.app[SITE].unsent.keep(request, page, response)
    return response


@routes.get(LOGIN)
async def login_form(request: web.Request) -> web.Response:
    return redirect(_destination(request)) if VISITOR in request else await _form(request)


async def _form(request: web.Request, name: str = "", refusal: Refusal | None = None) -> web.Response:
    if not await request.app[SITE].users.exist():
        raise Refusal(
            503, "the last user has been deleted, so nobody gets in; `healthcheck user add` makes one"
        )
    cookie = request.cookies.get(LOGIN_COOKIE) or secrets.token_urlsafe()
    data = {"csrf": csrf_token(cookie), "name": name, "problem": str(refusal or "")}
    response = html_page(request, "login", data, refusal.status if refusal else 200)
    if LOGIN_COOKIE not in request.cookies:
        set_cookie(request, response, LOGIN_COOKIE, cookie)
    if refusal and refusal.retry_after:
        response.headers["Retry-After"] = str(refusal.retry_after)
    return response


@routes.post(LOGIN)
async def login(request: web.Request) -> web.Response:
    site, name = request.app[SITE], ""
    try:
        form = (await own_form(request, request.cookies.get(LOGIN_COOKIE, ""))).fields
        name = form.get("name", "").strip()
        user = await _prove(request, name, form.get("password", ""))
    except Refusal as refusal:
        return await _form(request, name[:100], refusal)
    await site.users.forget_old_sessions()
    return await _with_session(request, redirect(_destination(request)), user)


async def _prove(request: web.Request, name: str, password: str) -> User:
    passwords = request.app[SITE].passwords
    if user := await passwords.check(request, name, password):
        return user
    # Not the name, which may be a password typed in the wrong field.
    log.warning("A wrong name or password came from %s", passwords.client_of(request))
    raise Refusal(403, "the name or the password is wrong")


async def _with_session(request: web.Request, response: web.Response, user: User) -> web.Response:
    site = request.app[SITE]
    session = await site.users.issue(user, "session", time.time() + site.settings.dashboard.session)
    set_cookie(request, response, SESSION_COOKIE, session)
    return response


@routes.post("/logout")
async def logout(request: web.Request) -> web.Response:
    """A tab's token may be that of an earlier session, so the browser's word is enough."""
    if not is_from_our_page(request):
        await posted(request)
    await request.app[SITE].users.end_session(request[VISITOR].session)
    response = redirect(LOGIN)
    response.del_cookie(SESSION_COOKIE)
    return response


def _user(visitor: Visitor) -> User:
    if (user := visitor.user) is None:
        raise missing("account")
    return user


@Call
async def _account(visit: Visit) -> Data:
    return {"user": _user(visit.visitor)}


ACCOUNT = View("/account", "account", _account, [])
routes.get(ACCOUNT.path)(ACCOUNT.show)


@routes.post(ACCOUNT.path)
async def change_password(request: web.Request) -> web.Response:
    try:
        return await _change_password(request)
    except (Refusal, BadInput) as error:
        return await ACCOUNT.answer(request, error)


async def _change_password(request: web.Request) -> web.Response:
    site, form = request.app[SITE], await posted(request)
    old, new, again = (form.get(field, "") for field in ("old", "new", "again"))
    if new != again:
        raise BadInput("the new password was not the same both times")
    user = await _prove(request, _user(request[VISITOR]).name, old)
    hashed = await site.passwords.hash(new)
    await set_password(site.users, user.name, hashed)
    done = Done(None, "/account", "Your password is changed, and your other sessions have ended.")
    return await _with_session(request, go_on(request, done), replace(user, password=hashed))
