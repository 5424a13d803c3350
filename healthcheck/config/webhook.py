"""The settings of the webhook."""

from urllib.parse import urlsplit

from healthcheck.config.section import Count, Seconds, Section
from healthcheck.errors import BadInput


class Webhook(Section, frozen=True):
    """A signed summary that `scan` and `daemon` post when a run ends."""

    url: str | None = None
    """Where to post it, over HTTP or HTTPS."""
    secret: str | None = None
    """The key of the signature. It is needed with `url`."""
    tries: Count = 10
    """How often it is sent before we give up."""
    pause: Seconds = 1
    """Seconds before the second try. It doubles with each further one."""
    wait: Seconds = 10
    """Seconds that `scan` keeps trying after its run has ended. It then leaves the summary to a daemon."""

    def check(self) -> None:
        if self.url is None:
            return
        try:
            parts = urlsplit(self.url)
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        if not sound:
            raise BadInput("setting webhook.url: it is written like https://example.org/hook")
        if not self.secret:
            raise BadInput("setting webhook.url needs webhook.secret")
