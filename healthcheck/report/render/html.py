"""Self-contained pages, and the templates and stylesheet that the dashboard shares."""

import functools
import re
from importlib.resources import files

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined

from healthcheck.model.reason import in_words
from healthcheck.names import INTERNATIONAL_NAME, in_unicode
from healthcheck.report.render import charts, league, words
from healthcheck.report.score import grade

STYLESHEET = files(__package__) / "templates" / "report.css"
# Markup and what is meant to be copied, or else an international name.
_NAMES = re.compile(
    r"<(pre|code|textarea|option|style|text)\b.*?</\1>|<[^>]*>"
    f"|(?P<name>{INTERNATIONAL_NAME})",
    re.DOTALL,
)


def environment(*loaders: BaseLoader) -> Environment:
    """Everything is escaped. The loaders given are tried first."""
    environment = Environment(
        loader=ChoiceLoader([*loaders, PackageLoader(__package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number="{:,}".format,
        plural=words.plural,
        moment=words.moment,
        percent=words.percent,
        basis_parts=words.basis_parts,
        listed=words.listed,
        in_words=in_words,
        score=words.score,
        change=league.change,
        grouping=league.grouping,
        league_subject=league.subject,
        league_basis=league.basis,
        score_name=league.score_name,
    )
    environment.globals.update(
        left_out_by=words.not_examined,
        omissions=words.omissions,
        event_words=words.EVENTS,
        own_basis=words.own_basis,
        who=words.who,
        run_title=words.run_title,
        segments=charts.segments,
        headlines=charts.headlines,
        headline_series=charts.headline_series,
        comparable_runs=charts.comparable_runs,
        score_series=charts.score_series,
        plot=charts.plot,
        warnings=words.warnings,
        grade=grade,
        score_names=words.SCORE_NAMES,
        league_columns=league.columns,
    )
    return environment


def with_unicode(markup: str) -> str:
    """A rendered page, with each international name in its own letters after its A-labels."""

    def both(found: re.Match[str]) -> str:
        shown = in_unicode(found["name"]) if found["name"] else None
        return f"{found[0]} ({shown})" if shown else found[0]

    return _NAMES.sub(both, markup) if "xn--" in markup else markup


_standalone = functools.cache(environment)


def page(name: str, **values: object) -> bytes:
    return with_unicode(_standalone().get_template(f"{name}.html").render(values)).encode()
