from tests.support.cli import HEALTHCHECK
from tests.support.services import Server


class Serve(Server):
    """`healthcheck serve`, in a process of its own."""

    QUESTION, ANSWER = b"GET /static/icon.svg HTTP/1.0\r\n\r\n", b"200 OK"

    def __init__(self, folder, store):
        super().__init__(folder)
        self.store = store

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def command(self):
        return [*HEALTHCHECK, "serve", "--store", self.store, "--port", str(self.port)]
