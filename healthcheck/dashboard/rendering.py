"""Templates and static files."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from datetime import timedelta
from importlib.resources import files
from urllib.parse import urlencode

from aiohttp import web
from jinja2 import Environment, PackageLoader
from msgspec import json

from healthcheck.dashboard.access import Visitor, csrf_token
from healthcheck.dashboard.chain import chain_of
from healthcheck.dashboard.forms import MAX_BODY, Refused
from healthcheck.model.catalogue import Catalogue
from healthcheck.report.diff import HEADINGS
from healthcheck.report.figures.servers import SERVER_FIGURES
from healthcheck.report.labels import NO_VALUE, OTHERS
from healthcheck.report.league import League
from healthcheck.report.render import html

NOTICE_COOKIE = "healthcheck_notice"
VISITOR = web.RequestKey("visitor", Visitor)
CATALOGUE = web.AppKey("catalogue", Catalogue)
_STATIC = files(__package__) / "static"


def url(path: str, /, **query: object) -> str:
    """Names go in the query, since a set's or a server's may hold a slash or be two dots."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")}, doseq=True)
    return f"{path}?{given}" if given else path


def row_url(run: int, labels: Sequence[str], key: str) -> str:
    """Where a figure's row leads: to its server's page, or else to its domains with the labels."""
    figure, _, value = key.partition(":")
    if figure in SERVER_FIGURES and not value.startswith("~") and not labels:
        return url(f"/runs/{run}/server", name=value, role=figure)
    return url(f"/runs/{run}/domains", key=key, label=labels)


def group_url(run: int, labels: Sequence[str], league: League, group: str) -> str | None:
    """Where a line of a league table leads: to an operator's domains, or to the figures for a label."""
    if group in (NO_VALUE, OTHERS):
        return None
    if league.service:
        return row_url(run, labels, f"{league.service}-operator:{group}")
    return url(f"/runs/{run}", label=[*labels, f"{league.by}={group}"])


@functools.cache
def assets() -> dict[str, tuple[str, bytes]]:
    return {
        "style.css": ("text/css", html.STYLESHEET.read_bytes() + (_STATIC / "dashboard.css").read_bytes()),
        "live.js": ("text/javascript", (_STATIC / "live.js").read_bytes()),
        "icon.svg": ("image/svg+xml", (_STATIC / "icon.svg").read_bytes()),
    }


@functools.cache
def _asset_url(name: str) -> str:
    return url(f"/static/{name}", v=hashlib.sha256(assets()[name][1]).hexdigest()[:10])


@functools.cache
def templates() -> Environment:
    environment = html.environment(PackageLoader(__package__))
    environment.auto_reload = False
    environment.globals.update(
        url=url,
        most_bytes=MAX_BODY,
        chain_of=chain_of,
        change_headings=HEADINGS,
        asset=_asset_url,
        row_link=lambda run, labels=(): functools.partial(row_url, run.testrun, labels),
        group_link=lambda run, labels, league: functools.partial(group_url, run.testrun, labels, league),
        run_url=lambda run: f"/runs/{run.testrun}",
    )
    environment.filters.update(
        duration=lambda seconds: timedelta(seconds=round(seconds)),
        zip=zip,
        sentence=lambda text: text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else "."),
    )
    for name in environment.list_templates(["html"]):
        environment.get_template(name)  # or else each page's first visitor would wait for the compiler
    return environment


def html_page(
    request: web.Request,
    name: str,
    data: Mapping[str, object],
    status: int = 200,
    refused: Refused | None = None,
    at: tuple[str, Mapping[str, str]] | None = None,
) -> web.Response:
    """`at` is the page's own path and query, if it answers a form that was sent elsewhere."""
    visitor, notice = request.get(VISITOR), request.cookies.get(NOTICE_COOKIE)
    path, query = at or (request.rel_url.raw_path, request.query)
    whole_query = query if at else {name: request.query.getall(name) for name in query}
    shared = {
        "visitor": visitor,
        "catalogue": request.app[CATALOGUE],
        "csrf": csrf_token(visitor.session) if visitor else "",
        "notice": notice,
        "refused": refused,
        "path": path,
        "query": query,
        "here": lambda to=path, /, **changes: url(to, **{**whole_query, **changes}),
    }
    text = html.with_unicode(templates().get_template(f"{name}.html").render({**shared, **data}))
    response = web.Response(
        body=text.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
    )
    if notice:
        response.del_cookie(NOTICE_COOKIE)
    return response


def json_reply(data: object, status: int = 200) -> web.Response:
    return web.Response(body=json.encode(data), status=status, content_type="application/json")


def redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})
