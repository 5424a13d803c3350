from healthcheck.model.impact import State
from healthcheck.model.result import Result


def mail_impact(result: Result) -> State | None:
    return None
