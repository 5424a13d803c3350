from healthcheck.model.impact import State
from healthcheck.model.result import Result


def dns_impact(result: Result) -> State | None:
    return None
