"""Real CouchDB and Redis servers for tests and benchmarks.

`python -m tests.support.services` installs both in .services/, from conda-forge and without root.
"""

import asyncio
import hashlib
import os
import secrets
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

PREFIX = Path(__file__).resolve().parents[2] / ".services"
INSTALLED = PREFIX / "installed"
START_SECONDS = 60


def install():
    if INSTALLED.exists():
        return
    import rattler

    async def fetch():
        wanted = ["couchdb >=3.3,<4", "redis-server >=7"]
        found = await rattler.solve(["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(found, target_prefix=PREFIX, show_progress=False)

    asyncio.run(fetch())
    INSTALLED.touch()


def free_port():
    """One below the range that the kernel hands out, so that no client takes it during a restart."""
    while True:
        port = 10_000 + secrets.randbelow(20_000)
        with socket.socket() as sock:
            try:
                sock.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


class Server:
    """Runs within a `with` block. It keeps its port and its files across restarts."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve() / type(self).__name__.lower()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.process = None

    @property
    def pid(self):
        return self.process.pid

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command(),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        deadline = time.monotonic() + START_SECONDS
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"{type(self).__name__} did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.05)

    def stop(self):
        self._end(signal.SIGTERM)

    def kill(self):
        self._end(signal.SIGKILL)

    def restart(self):
        self.stop()
        self.start()

    def _end(self, how):
        if self.process.poll() is None:
            os.killpg(self.pid, how)
            self.process.wait()

    def _answers(self):
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=5) as sock:
                sock.sendall(self.QUESTION)
                return self.ANSWER in sock.recv(1024)
        except OSError:
            return False


class CouchDB(Server):
    QUESTION, ANSWER = b"GET /_up HTTP/1.0\r\n\r\n", b" 200 "

    def __init__(self, folder, ini="", vm_args="", compression="none"):
        """The `compression` of the files is off, since the snappy in conda-forge's build garbles text."""
        super().__init__(folder)
        self.password = secrets.token_hex(8)
        self.url = f"http://admin:{self.password}@127.0.0.1:{self.port}"
        data = self.folder / "data"
        # Given in the clear, it would be refused for a moment after the server is up.
        hashed = hashlib.pbkdf2_hmac("sha1", self.password.encode(), b"salt", 10).hex()
        # Without -name there is no epmd and no Erlang port; the rest keeps idle schedulers from spinning.
        (self.folder / "vm.args").write_text(
            f"+Bd -noinput\n+sbwt none +sbwtdcpu none +sbwtdio none\n{vm_args}\n"
        )
        (self.folder / "local.ini").write_text(
            f"[couchdb]\nsingle_node = true\ndatabase_dir = {data}\nview_index_dir = {data}\n"
            f"file_compression = {compression}\n"
            f"[smoosh]\nstate_dir = {data}\n"
            f"[chttpd]\nbind_address = 127.0.0.1\nport = {self.port}\n"
            f"[admins]\nadmin = -pbkdf2-{hashed},salt,10\n"
            f"[log]\nlevel = warning\n{ini}\n"
        )

    def command(self):
        return [
            "env",
            f"COUCHDB_ARGS_FILE={self.folder}/vm.args",
            f"COUCHDB_INI_FILES={PREFIX}/lib/couchdb/etc/default.ini {self.folder}/local.ini",
            PREFIX / "bin/couchdb",
        ]


class Redis(Server):
    """It saves nothing, so a restart empties it."""

    QUESTION, ANSWER = b"PING\r\n", b"+PONG"

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--appendonly", "no"]
        return [PREFIX / "bin/redis-server", *options]


def require_installed():
    if not INSTALLED.exists():
        give_up = pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip
        give_up("CouchDB and Redis are not installed: run `python -m tests.support.services`")


def _serve(kind, folder):
    require_installed()
    with kind(folder) as server:
        yield server


@pytest.fixture(scope="session")
def couchdb(tmp_path_factory):
    """Shared by all tests: use a prefix of your own, and leave it running."""
    yield from _serve(CouchDB, tmp_path_factory.mktemp("shared"))


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    yield from _serve(Redis, tmp_path_factory.mktemp("shared"))


@pytest.fixture
def own_couchdb(tmp_path):
    yield from _serve(CouchDB, tmp_path)


@pytest.fixture
def own_redis(tmp_path):
    yield from _serve(Redis, tmp_path)


if __name__ == "__main__":
    install()
    os._exit(0)  # after rattler has run, shutting the interpreter down can end in an abort
