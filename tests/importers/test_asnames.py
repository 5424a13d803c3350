import gzip
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from healthcheck.config.importers import Input
from healthcheck.errors import BadInput, Unavailable
from healthcheck.importers import asnames
from healthcheck.importers.progress import ProgressReporter
from healthcheck.store.repositories.imported import AsData, AutonomousSystem

LISTED = """\
1 LVLT-1 - Level 3 Parent, LLC, US
3301 TELIANET-SWEDEN Telia Company, SE
13335 CLOUDFLARENET, US
23456 AS_TRANS
28573 Telecomunicações Ltda, BR
""".encode()
AUT_NUMS = """\
% A comment

aut-num:        AS64500 # ours
as-name:        EXAMPLE-AS
descr:          Göteborg
+               Net
descr:          Second line
remarks:        not this
                nor this

aut-num: AS64501
as-name: LAST
""".encode("latin-1")
# Path: status, stated length, body
REPLIES = {
    "/asn.txt": (200, len(LISTED), LISTED),
    "/cut": (200, len(LISTED), LISTED[:35]),
    "/cut-with-no-length": (200, None, LISTED[:45]),
    "/cut-gzip": (200, None, gzip.compress(LISTED)[:-12]),
    "/portal": (200, None, b"<html>\nPlease log in\n"),
    "/down": (503, 0, b""),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, length, body = REPLIES[self.path]
        self.send_response(status)
        if length is not None:
            self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def site():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://me:hunter2@127.0.0.1:{server.server_port}"
        server.shutdown()


async def test_a_failed_download_leaves_the_table(healthcheck, store, store_env, site):
    done = healthcheck("asn", "update", env=store_env | {"HEALTHCHECK_INPUT__ASN_URL": f"{site}/asn.txt"})
    assert done.stderr == "AS names: 5; 5 came, 0 went.\n"
    for path, cause in [
        ("/cut", "cut short"),
        ("/cut-with-no-length", "cut short"),
        ("/cut-gzip", "cut short"),
        ("/portal", "neither an asn.txt"),
        ("/down", "503"),
    ]:
        with pytest.raises((BadInput, Unavailable), match=cause) as failure:
            await asnames.update(store, Input(), site + path, ProgressReporter())
        assert "hunter2" not in str(failure.value)
    assert await AsData(store).names([1, 2, 3301, 13335, 23456, 28573]) == {
        1: "LVLT-1 - Level 3 Parent, LLC",
        3301: "TELIANET-SWEDEN - Telia Company",
        13335: "CLOUDFLARENET",
        23456: "AS_TRANS",
        28573: "Telecomunicações Ltda",
    }


async def test_a_table_that_lacks_its_last_line_is_refused(store, tmp_path, monkeypatch):
    monkeypatch.setattr("healthcheck.importers.truncation.ALWAYS_MAY_GO", 1)
    (file := tmp_path / "asn.txt").write_text("9 NINE, SE\n10 TEN, SE\n")
    await asnames.update(store, Input(), str(file), ProgressReporter())
    file.write_text("8 EIGHT, SE\n9 NINE, SE\n")
    with pytest.raises(BadInput, match="lacks 10,"):
        await asnames.update(store, Input(), str(file), ProgressReporter())


async def test_aut_num_objects(store, tmp_path):
    (file := tmp_path / "ripe.db.aut-num.gz").write_bytes(gzip.compress(AUT_NUMS))
    said = []
    await asnames.update(store, Input(), str(file), ProgressReporter(said.append))
    assert "--encoding latin1" in said[0]
    await asnames.update(store, Input(), str(file), ProgressReporter(), encoding="latin1")
    assert await AsData(store).lookup([64500, 64501]) == {
        64500: AutonomousSystem(64500, "EXAMPLE-AS", "Göteborg Net\nSecond line"),
        64501: AutonomousSystem(64501, "LAST", ""),
    }


async def test_a_table_that_the_perl_crawler_wrote(store):
    await store.database("asdata").put({"1257": rb'{"asn":"1257","asname":"SWIPNET","descr":"\tTELE2\n\tx"}'})
    assert await AsData(store).names([1257]) == {1257: "SWIPNET - TELE2"}
