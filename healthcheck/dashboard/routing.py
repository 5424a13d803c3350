"""A view is one function, which serves a page and the same path under the API.

Its first parameter is the visit. The others come from the path and the query or body, checked by their types.
One whose type is a Struct stands for each of its fields. These types, and the one that it returns, make up
the description of the API.
"""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Annotated, Any, Generic, NamedTuple, TypeVar, get_args, get_origin

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import Meta

from healthcheck.dashboard.access import API, is_api, is_same_origin, set_cookie
from healthcheck.dashboard.forms import UNSENT_COOKIE, own_form, read_form, refused
from healthcheck.dashboard.refusal import Question, Refusal
from healthcheck.dashboard.rendering import NOTICE_COOKIE, VISITOR, html_page, json_reply, redirect, url
from healthcheck.dashboard.site import Site, Visit
from healthcheck.dashboard.waiting import patiently
from healthcheck.errors import BadInput
from healthcheck.report.run_report import Page

T = TypeVar("T")
SITE = web.AppKey("site", Site)
RUN = "/runs/{run:latest|[0-9]{1,18}}"

Offset = Annotated[int, Meta(ge=0, le=10**9)]
Limit = Annotated[int, Meta(ge=1, le=1000)]
Text = Annotated[str, Meta(max_length=1000)]
Data = dict[str, Any]
Field = tuple[str, Any, Any]  # a name, a type and a default


class Done(NamedTuple, Generic[T]):
    """What an action gives the API, and where it takes a browser and what it says there."""

    data: T
    location: str
    notice: str


def page_of(items: Sequence[T], offset: int, limit: int) -> Page[T]:
    return Page(len(items), offset, list(items[offset : offset + limit]))


class Call(Generic[T]):
    """Calls a view with what a request gives, once that has been checked against the view's annotations."""

    def __init__(self, view: Callable[..., Awaitable[T]]) -> None:
        self.view, self.fields = view, list[Field]()
        self._groups: dict[str, type[msgspec.Struct]] = {}
        for each in list(inspect.signature(view).parameters.values())[1:]:
            if hasattr(each.annotation, "__struct_fields__"):
                self._groups[each.name] = each.annotation
                self.fields += map(_field_of, msgspec.structs.fields(each.annotation))
            else:
                default = msgspec.NODEFAULT if each.default is each.empty else each.default
                self.fields.append((each.name, each.annotation, default))
        self._arguments = msgspec.defstruct("Arguments", self.fields, kw_only=True)
        self._lists = {name for name, kind, _ in self.fields if _is_list(kind)}

    async def __call__(self, request: web.Request, given: Mapping[str, Any]) -> T:
        given = self._from_query(request) if given is request.query else dict(given)
        if not is_api(request):  # a form sends its empty fields too
            given = {name: value for name, value in given.items() if value != ""}
        try:
            domainset = msgspec.convert(given.pop("set", ""), Text) if "run" in request.match_info else ""
            known = {*self._arguments.__struct_fields__} - request.match_info.keys()
            if is_api(request) and (unknown := given.keys() - known):
                raise BadInput(f"unknown parameter {min(unknown)[:100]!r}")
            is_json = is_api(request) and request.method == "POST"
            checked = msgspec.convert(given | request.match_info, self._arguments, strict=is_json)
        except msgspec.ValidationError as error:
            raise BadInput(f"bad parameter: {str(error).replace('`$.', '`')}") from None
        except UnicodeError:
            raise BadInput("a parameter is not UTF-8 text") from None
        values = msgspec.structs.asdict(checked)
        for name, group in self._groups.items():
            values[name] = group(**{field: values.pop(field) for field in group.__struct_fields__})
        return await self.view(Visit(request.app[SITE], request[VISITOR], domainset or None), **values)

    def _from_query(self, request: web.Request) -> dict[str, Any]:
        given: dict[str, Any] = {}
        for name in request.query:
            values = request.query.getall(name)
            if len(values) > 1 and name not in self._lists and is_api(request):
                raise BadInput(f"the parameter {name[:100]!r} is given more than once")
            given[name] = values if name in self._lists else values[0]
        return given


def _is_list(kind: Any) -> bool:
    return _is_list(get_args(kind)[0]) if get_origin(kind) is Annotated else get_origin(kind) is list


def _field_of(field: msgspec.structs.FieldInfo) -> Field:
    made = field.default_factory is not msgspec.NODEFAULT
    return field.name, field.type, field.default_factory() if made else field.default


class Operation(NamedTuple):
    """A request that the API takes, for its description."""

    method: str
    path: str
    call: Call[Any]
    media_types: tuple[str, ...] = ()  # if it does not answer in JSON

    @property
    def returns(self) -> Any:
        kind = inspect.signature(self.call.view).return_annotation
        if self.media_types:
            return Any
        return next(iter(get_args(kind)), Data) if Done in (kind, get_origin(kind)) else kind


class View(NamedTuple):
    """A page that may hold forms."""

    path: str
    template: str
    data: Call[Any]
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
    def __init__(self) -> None:
        self.operations: list[Operation] = []

    def both(self, operation: Operation, handler: Handler) -> None:
        self.operations.append(operation)
        self.extend(web.route(operation.method, prefix + operation.path, handler) for prefix in ("", API))

    def api(self, method: str, path: str) -> Callable[[Callable[..., Awaitable[object]]], None]:
        """A request that has no page, and changes nothing."""

        def register(function: Callable[..., Awaitable[object]]) -> None:
            call = Call(function)

            async def answer(request: web.Request) -> web.Response:
                given = await posted(request, changes=False) if method == "POST" else request.query
                return json_reply(await call(request, given))

            self.operations.append(Operation(method, path, call))
            self.append(web.route(method, API + path, answer))

        return register

    def page(
        self, path: str, template: str, home: bool = False
    ) -> Callable[[Callable[..., Awaitable[Mapping[str, Any]]]], View]:
        def register(function: Callable[..., Awaitable[Mapping[str, Any]]]) -> View:
            call = Call(function)
            needs = [name for name, _, default in call.fields if default is msgspec.NODEFAULT]
            view = View("/" if home else path, template, call, needs)
            self.both(Operation("GET", path, call), view.show)
            if home:
                self.append(web.get("/", view.show))
            return view

        return register

    def action(self, path: str, page: View) -> Callable[[Callable[..., Awaitable[Done[Any]]]], None]:
        """`page` is the one that has the action's form."""

        def register(function: Callable[..., Awaitable[Done[Any]]]) -> None:
            call = Call(function)

            async def act(request: web.Request) -> web.Response:
                with patiently():
                    if is_api(request):
                        return json_reply((await call(request, await posted(request))).data)
                    try:
                        return go_on(request, await call(request, await posted(request)))
                    except (Refusal, BadInput) as error:
                        return await page.answer(request, error)

            self.both(Operation("POST", path, call), act)

        return register


def go_on(request: web.Request, done: Done[Any]) -> web.Response:
    response = redirect(done.location)
    if done.notice:
        set_cookie(request, response, NOTICE_COOKIE, done.notice)
    return response


async def posted(request: web.Request, changes: bool = True) -> Mapping[str, Any]:
    """A user's own form, or JSON with a token: no other site can make a browser send either.

    While there are no users, a request that changes nothing needs only not to come from another site.
    """
    visitor = request[VISITOR]
    if visitor.user is None and changes:
        raise Refusal(403, "the dashboard is read-only until `healthcheck user add` has made a user")
    if visitor.user is None and not is_same_origin(request):
        raise Refusal(403, "the request came from another site")
    if not is_api(request):
        form = await (own_form(request, visitor.session) if visitor.user else read_form(request))
        return {**form.fields, **form.files}
    if visitor.session:
        raise Refusal(403, "a POST to the API needs a token")
    try:
        return msgspec.json.decode(await request.read() or b"{}", type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadInput(f"the body must be a JSON object: {error}") from None
