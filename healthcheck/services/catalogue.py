"""The catalogue of test cases, tags and causes."""

from healthcheck.config import Settings
from healthcheck.model.catalogue import Catalogue


def catalogue(settings: Settings) -> Catalogue:
    from healthcheck.engine.checks import rules

    return rules.catalogue(settings.checks)
