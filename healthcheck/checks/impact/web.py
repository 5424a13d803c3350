from healthcheck.model.impact import State
from healthcheck.model.result import Result


def web_impact(result: Result) -> State | None:
    return None
