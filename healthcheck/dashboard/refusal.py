class Refusal(Exception):
    """Shown to the visitor, as a page or as JSON."""

    def __init__(self, status: int, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class Question(Refusal):
    """An action goes ahead only if it is sent again with `confirm`, and with these fields changed."""

    def __init__(self, question: str, yes: str, **fields: str) -> None:
        super().__init__(409, f'{question} If so, send it again with "confirm": true')
        self.question, self.yes, self.fields = question, yes, fields


class NotExamined(Refusal):
    def __init__(self, domain: str, domainset: str) -> None:
        super().__init__(
            404, f"the domain {domain} is in the set {domainset}, but no run has a result for it"
        )
        self.domainset = domainset


def missing(what: str) -> Refusal:
    """The same for what does not exist and for what is somebody else's."""
    return Refusal(404, f"there is no such {what}, or you have no access to it")
