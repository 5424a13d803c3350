import os

import trustme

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


class Nginx(Server):
    """A reverse proxy with TLS, set up as the manual says, for the name dashboard.test."""

    QUESTION, ANSWER = b"GET / HTTP/1.0\r\n\r\n", b"400 Bad Request"  # to plain HTTP

    def __init__(self, folder, program, upstream_port):
        super().__init__(folder)
        self.program, self.url = program, f"https://dashboard.test:{self.port}"
        self.authority = trustme.CA()
        certificate = self.authority.issue_cert("dashboard.test", "127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(self.folder / "both.pem")
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        (self.folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; {"user root;" * (os.geteuid() == 0)}
            events {{}}
            http {{
                access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                server {{
                    listen 127.0.0.1:{self.port} ssl;
                    ssl_certificate both.pem; ssl_certificate_key both.pem;
                    client_max_body_size 4m;
                    location / {{
                        proxy_pass http://127.0.0.1:{upstream_port};
                        proxy_http_version 1.1;
                        proxy_set_header Host $http_host;
                        proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
                    }}
                }}
            }}""")

    def command(self):
        return [self.program, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]
