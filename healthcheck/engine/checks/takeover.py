"""What the test cases of takeover risks have in common."""

from healthcheck.engine.checks.tags import Observations, Tag
from healthcheck.errors import NotMeasured
from healthcheck.model.takeover import Takeover, Use

UNREGISTERED = "{name} depends on {unregistered}, which does not exist in DNS and may be free to register."


def risks(takeover: Takeover | None, tags: dict[Use, Tag]) -> Observations:
    if takeover:
        for risk in takeover.risks:
            yield tags[risk.use](name=risk.name, unregistered=risk.unregistered)
        if takeover.unmeasured:
            raise NotMeasured(takeover.unmeasured)
