"""Self-contained pages, and the templates and stylesheet that the dashboard shares."""

import functools
from importlib.resources import files

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined

from healthcheck.model.reason import in_words
from healthcheck.report.render import charts, league, words
from healthcheck.report.score import grade

STYLESHEET = files(__package__) / "templates" / "report.css"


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
        basis=words.basis,
        in_words=in_words,
        score=words.score,
        change=league.change,
        league_subject=league.subject,
        league_basis=league.basis,
        score_name=league.score_name,
    )
    environment.globals.update(
        caveat=words.caveat,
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


_standalone = functools.cache(environment)


def page(name: str, **values: object) -> bytes:
    return _standalone().get_template(f"{name}.html").render(values).encode()
