class Refusal(Exception):
    """Shown to the visitor, as a page or as JSON."""

    def __init__(self, status: int, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


def missing(what: str) -> Refusal:
    """The same for what does not exist and for what is somebody else's."""
    return Refusal(404, f"there is no such {what}, or you have no access to it")
