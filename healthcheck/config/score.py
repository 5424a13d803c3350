"""The weights of scores."""

from typing import Annotated

from msgspec import Meta

from healthcheck.config.section import Count, Section

Points = Annotated[int, Meta(ge=0, le=100)]


class Score(Section, frozen=True):
    """How domains are scored. A run keeps the weights that it was queued with."""

    notice: Points = 2
    """The points that a cause of this level takes from the 100 of its service."""
    warning: Points = 10
    """Likewise."""
    error: Points = 30
    """Likewise."""
    critical: Points = 60
    """Likewise."""
    degraded: Points = 69
    """The highest score of a service that fails for some clients."""
    floor: Annotated[int, Meta(ge=2, le=100)] = 20
    """The lowest score of a service that is not down. A domain whose mail or web is down stays below it."""
    dns: Count = 2
    """The weight of DNS in the overall score."""
    mail: Count = 1
    """The weight of mail in the overall score."""
    web: Count = 1
    """The weight of the web in the overall score."""
