"""Reading a browser's form, and keeping what was typed when it is refused."""

import hmac
import secrets
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import parse_qsl

from aiohttp import web

from healthcheck.cache import Cache
from healthcheck.dashboard.access import csrf_token, is_from_our_page, is_same_origin, set_cookie
from healthcheck.dashboard.refusal import Refusal

MAX_BODY = 4 << 20
UNSENT_COOKIE = "healthcheck_unsent"
UNSENT_FORMS, UNSENT_SECONDS = 20, 3600
_SECRETS = ("csrf", "password", "old", "new", "again")


class Form(NamedTuple):
    fields: dict[str, str]
    files: dict[str, bytes]


class Refused(NamedTuple):
    """A form to show again. Its field `form` says which one of its page it is."""

    problem: str
    typed: dict[str, str]


async def read_form(request: web.Request) -> Form:
    """One that is garbled reads as empty."""
    if _FORM not in request:
        form = request[_FORM] = Form({}, {})
        if request.content_type != "multipart/form-data":
            form.fields.update(parse_qsl((await request.read()).decode(errors="replace")))
            return form
        with suppress(ValueError, LookupError):
            for name, value in (await request.post()).items():
                if isinstance(value, web.FileField):
                    with value.file:
                        form.files[name] = value.file.read()
                elif isinstance(value, str):
                    form.fields[name] = value
    return request[_FORM]


_FORM = web.RequestKey("form", Form)


async def own_form(request: web.Request, cookie: str) -> Form:
    """A page on another port or a sibling domain can set our cookies, so the browser's word counts too."""
    if not is_same_origin(request):
        raise Refusal(403, "the form came from another site")
    form = await read_form(request)
    if not (
        cookie and hmac.compare_digest(form.fields.get("csrf", "").encode(), csrf_token(cookie).encode())
    ):
        raise Refusal(403, "the form was out of date, so nothing is changed; send it again")
    return form


async def refused(request: web.Request, problem: str) -> Refused:
    """What another site sent is never put in a form of ours."""
    form = await read_form(request) if is_same_origin(request) else Form({}, {})
    if form.files:
        problem += "\nchoose the file again"
    return Refused(problem, {name: text for name, text in form.fields.items() if name not in _SECRETS})


class Unsent:
    """Forms that came after their session had ended, kept until their senders have signed in again."""

    def __init__(self) -> None:
        self._forms = Cache[tuple[str, str], Refused](UNSENT_FORMS)

    async def keep(self, request: web.Request, page: str, response: web.Response) -> None:
        if is_from_our_page(request):
            key = secrets.token_urlsafe()
            form = await refused(
                request, "your session had ended, so nothing is changed; send the form again"
            )
            self._forms.put((key, page.partition("?")[0]), form, UNSENT_SECONDS)
            set_cookie(request, response, UNSENT_COOKIE, key)

    def for_page(self, request: web.Request) -> Refused | None:
        return self._forms.get((request.cookies.get(UNSENT_COOKIE, ""), request.path))
