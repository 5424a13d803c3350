"""A view is one function, which serves a page and the same path under the API.

Its first parameter is the visit. The others come from the path and the query or body, checked by their types.
One whose type is a Struct stands for each of its fields.
"""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import Meta

from healthcheck.dashboard.access import API, is_api, set_cookie
from healthcheck.dashboard.forms import UNSENT_COOKIE, own_form, refused
from healthcheck.dashboard.refusal import Question, Refusal
from healthcheck.dashboard.rendering import NOTICE_COOKIE, VISITOR, html_page, json_reply, redirect, url
from healthcheck.dashboard.site import Site, Visit
from healthcheck.errors import BadInput
from healthcheck.report.run_report import Page

T = TypeVar("T")
SITE = web.AppKey("site", Site)
RUN = "/runs/{run:latest|[0-9]{1,18}}"

Offset = Annotated[int, Meta(ge=0, le=10**9)]
Limit = Annotated[int, Meta(ge=1, le=1000)]
Text = Annotated[str, Meta(max_length=1000)]
Data = dict[str, Any]


class Done(NamedTuple):
    """What an action gives the API, and where it takes a browser and what it says there."""

    data: Data
    location: str
    notice: str


def page_of(items: Sequence[T], offset: int, limit: int) -> Page[T]:
    return Page(len(items), offset, list(items[offset : offset + limit]))


def caller(view: Callable[..., Awaitable[T]]) -> Callable[[web.Request, Mapping[str, Any]], Awaitable[T]]:
    _, *parameters = inspect.signature(view).parameters.values()
    groups = {
        each.name: each.annotation for each in parameters if hasattr(each.annotation, "__struct_fields__")
    }
    fields = [
        (each.name, each.annotation, msgspec.NODEFAULT if each.default is each.empty else each.default)
        for each in parameters
    ]
    arguments = msgspec.defstruct("Arguments", fields, kw_only=True)

    async def call(request: web.Request, given: Mapping[str, Any]) -> T:
        given = dict(given)
        domainset = given.pop("set", None) if "run" in request.match_info else None
        for name, group in groups.items():
            values = {field: given.pop(field, "") for field in group.__struct_fields__}
            given[name] = {field: value for field, value in values.items() if value != ""}
        if is_api(request) and (unknown := given.keys() - arguments.__struct_fields__):
            raise BadInput(f"unknown parameter {min(unknown)[:100]!r}")
        filled = {name: value for name, value in given.items() if value != ""}
        try:
            checked = msgspec.convert(filled | request.match_info, arguments, strict=False)
        except msgspec.ValidationError as error:
            raise BadInput(f"bad parameter: {str(error).replace('`$.', '`')}") from None
        visit = Visit(request.app[SITE], request[VISITOR], domainset or None)
        return await view(visit, **msgspec.structs.asdict(checked))

    return call


class View(NamedTuple):
    """A page that may hold forms."""

    path: str
    template: str
    data: Callable[[web.Request, Mapping[str, Any]], Awaitable[Data]]
    needs: list[str]  # the parameters that it cannot do without, which its forms send along

    async def show(self, request: web.Request) -> web.Response:
        data = await self.data(request, request.query)
        if is_api(request):
            return json_reply(data)
        unsent = request.app[SITE].unsent.for_page(request)
        response = html_page(request, self.template, data, refused=unsent)
        if unsent:
            response.del_cookie(UNSENT_COOKIE)
        return response

    async def answer(self, request: web.Request, error: Refusal | BadInput) -> web.Response:
        """To one of its forms: the question that it raises, or the page again with what is wrong."""
        form = await refused(request, str(error))
        query = {name: form.typed.get(name, "") for name in self.needs}
        if isinstance(error, Question):
            fields, back = form.typed | error.fields, url(self.path, **query)
            return html_page(
                request,
                "question",
                {"question": error.question, "yes": error.yes, "fields": fields, "back": back},
            )
        try:
            data = await self.data(request, query)
        except (Refusal, BadInput):
            raise error from None
        status = error.status if isinstance(error, Refusal) else 400
        return html_page(request, self.template, data, status, form, (self.path, query))


class Routes(list[web.RouteDef]):
    def both(self, method: str, path: str, handler: Handler) -> None:
        self.extend(web.route(method, prefix + path, handler) for prefix in ("", API))

    def page(
        self, path: str, template: str, home: bool = False
    ) -> Callable[[Callable[..., Awaitable[Data]]], View]:
        def register(function: Callable[..., Awaitable[Data]]) -> View:
            _, *parameters = inspect.signature(function).parameters.values()
            needs = [each.name for each in parameters if each.default is each.empty]
            view = View("/" if home else path, template, caller(function), needs)
            self.both("GET", path, view.show)
            if home:
                self.append(web.get("/", view.show))
            return view

        return register

    def action(self, path: str, page: View) -> Callable[[Callable[..., Awaitable[Done]]], None]:
        """`page` is the one that has the action's form."""

        def register(function: Callable[..., Awaitable[Done]]) -> None:
            call = caller(function)

            async def act(request: web.Request) -> web.Response:
                if is_api(request):
                    return json_reply((await call(request, await posted(request))).data)
                try:
                    return go_on(request, await call(request, await posted(request)))
                except (Refusal, BadInput) as error:
                    return await page.answer(request, error)

            self.both("POST", path, act)

        return register


def go_on(request: web.Request, done: Done) -> web.Response:
    response = redirect(done.location)
    if done.notice:
        set_cookie(request, response, NOTICE_COOKIE, done.notice)
    return response


async def posted(request: web.Request) -> Mapping[str, Any]:
    """A user's own form, or JSON with a token: no other site can make a browser send either."""
    visitor = request[VISITOR]
    if visitor.user is None:
        raise Refusal(403, "the dashboard is read-only until `healthcheck user add` has made a user")
    if not is_api(request):
        form = await own_form(request, visitor.session)
        return {**form.fields, **form.files}
    if visitor.session:
        raise Refusal(403, "a change through the API needs a token")
    try:
        return msgspec.json.decode(await request.read() or b"{}", type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadInput(f"the body must be a JSON object: {error}") from None
