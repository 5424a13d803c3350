"""What real clients meet: a validating resolver, a sender that obeys DANE and MTA-STS, and a browser."""

from typing import Literal

from msgspec import Struct

State = Literal["working", "degraded", "down", "none"]


class Impact(Struct, omit_defaults=True, gc=False):
    """`down` fails whichever server is picked, and `degraded` on some servers or lesser records.

    `none` is a service that the domain does not offer. A field is absent if it was not measured.
    """

    dns: State | None = None
    mail: State | None = None
    web: State | None = None
