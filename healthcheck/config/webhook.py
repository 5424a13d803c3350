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
    tries: Count = 6
    """How often it is sent before we give up."""
    pause: Seconds = 2
    """Seconds before the second try. It doubles with each further one."""

    def check(self) -> None:
        try:
            parts = urlsplit(self.url or "")
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            sound = False
        if not sound:
            raise BadInput("setting webhook.url: it is written like https://example.org/hook")
        if not self.secret:
            raise BadInput("setting webhook.url needs webhook.secret")
