"""The collectors against nginx and a mail server, beside bare aiohttp: python -m benchmarks.web [DOMAINS]

It runs in a network namespace of its own. Each domain has its own certificate, sent with an intermediate.
CPU for a domain leaves out the start, which is timed on a list of one.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.timing import HEALTHCHECK, print_table, timed
from healthcheck.demo.dns import Tree
from healthcheck.demo.pki import Authority
from healthcheck.demo.smtp import SmtpServer, serve_smtp
from healthcheck.demo.web import SECURITY_HEADERS
from tests.support import isolation

HTTP_PORT, HTTPS_PORT, SMTP_PORT = 8080, 8443, 2525
WEB_ADDRESSES, PROVIDERS = 100, 10
DEFAULT = "dnscheck,mail,smtp,web,tls,geoip"
PAGE = (
    "<!doctype html><html><head><meta charset=utf-8><title>A shop</title><link rel=stylesheet href=/a.css>"
    "<script src=/jquery.js></script></head><body>"
    + "".join(
        f'<div class="item"><a href="/items/{n}">Item {n}</a><p>{"Words. " * 15}</p></div>'
        for n in range(200)
    )
)
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{ worker_connections 4000; }}
http {{
    access_log off; gzip on; types {{ text/html html; text/plain txt; text/css css; text/javascript js; }}
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    map $host $apex {{ ~^www\\.(.*) $1; default $host; }}
    server {{ {http} return 301 https://www.$apex/; }}
    server {{
        {https} ssl_protocols TLSv1.2 TLSv1.3; root site; {headers}
        ssl_certificate certs/$ssl_server_name; ssl_certificate_key certs/$ssl_server_name;
        if ($host = $apex) {{ return 301 https://www.$apex/; }}
    }}
}}
"""


def certify(folder: Path, domains: list[str]) -> Authority:
    """Write the root and each domain's certificate, and give the authority that issued them."""
    root = Authority()
    issuing = Authority("Issuing", parent=root)
    (folder / "roots.pem").write_bytes(root.pem)
    (folder / "certs").mkdir()
    for name in domains:
        identity = issuing.issue(name, f"www.{name}")
        for host in name, f"www.{name}":
            (folder / "certs" / host).write_bytes(identity.key_pem + identity.pem)
    return issuing


def settings(folder: Path) -> dict[str, str]:
    """The environment that points the product at these web and mail servers."""
    return {
        "HEALTHCHECK_SMTP__PORT": str(SMTP_PORT),
        "HEALTHCHECK_TLS__CA_FILE": str(folder / "roots.pem"),
        "HEALTHCHECK_WEB__HTTP_PORT": str(HTTP_PORT),
        "HEALTHCHECK_WEB__HTTPS_PORT": str(HTTPS_PORT),
    }


def populate(tree: Tree, folder: Path, count: int) -> dict[str, str]:
    """Each domain's web address."""
    issuing = certify(folder, [f"site{number}.test" for number in range(count)])
    mailers, sites = {}, {}
    for number in range(PROVIDERS):
        provider = f"provider{number}.test"
        tree.zone(provider, '_spf TXT "v=spf1 ip4:192.0.2.0/24 -all"')
        mailers[tree.host(f"mx.{provider}")[0]] = SmtpServer(
            provider, issuing.issue(f"mx.{provider}").context()
        )
    addresses = [tree.host(f"web{number}.provider0.test")[0] for number in range(WEB_ADDRESSES)]
    for number in range(count):
        name, provider = f"site{number}.test", f"provider{number % PROVIDERS}.test"
        sites[name] = addresses[number % WEB_ADDRESSES]
        records = f"""@ A {sites[name]}
            www CNAME @
            @ MX 10 mx.{provider}.
            @ TXT "v=spf1 include:_spf.{provider} -all"
            _dmarc TXT "v=DMARC1; p=reject" """
        tree.zone(name, records, ns=[f"ns1.{provider}", f"ns2.{provider}"])
    tree.mail_servers = serve_smtp(mailers, SMTP_PORT)
    tree.background.run(tree.mail_servers.__aenter__())
    return sites


@contextmanager
def nginx(folder: Path, addresses: set[str]) -> Iterator[None]:
    """Only on the sites' addresses: a server that answers on any address would be taken for a proxy."""
    (folder / "site/.well-known").mkdir(parents=True)
    for path, text in {
        "index.html": PAGE,
        "a.css": "p { margin: 0 }",
        "jquery.js": "let a",
        "robots.txt": "User-agent: *\n",
        ".well-known/security.txt": "Contact: mailto:a@site.test\nExpires: 2999-01-01T00:00:00Z\n",
    }.items():
        (folder / "site" / path).write_text(text)
    headers = " ".join(f'add_header {name} "{value}";' for name, value in SECURITY_HEADERS.items())
    http = " ".join(f"listen {address}:{HTTP_PORT} backlog=4096;" for address in addresses)
    https = " ".join(f"listen {address}:{HTTPS_PORT} ssl backlog=4096;" for address in addresses)
    (folder / "nginx.conf").write_text(NGINX.format(http=http, https=https, headers=headers))
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            while server.poll() is None and not (folder / "nginx.pid").exists():
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


def verify(env: dict[str, str], count: int) -> None:
    """A fast crawl proves nothing unless it measured everything."""
    results = timed(*HEALTHCHECK, "export", "latest", "--format", "jsonl", env=env).output.splitlines()
    assert len(results) == count
    for result in map(json.loads, results):
        assert list(result.get("unmeasured", {}).values()) in ([], [["dkim"]]), result  # it has no key
        assert {finding["tag"] for finding in result.get("webcheck", ())} <= {"WEB_NO_IPV6"}, result
        assert "webinfo" not in result or result["webinfo"]["https_works"], result


def main(count: int = 1000) -> None:
    isolation.confine_to_loopback()
    if not isolation.in_own_namespace:
        sys.exit("this kernel grants no network namespace")
    with tempfile.TemporaryDirectory() as name, Tree() as tree, ExitStack() as stack:
        sites = populate(tree, folder := Path(name), count)
        stack.enter_context(nginx(folder, set(sites.values())))
        (folder / "hints").write_text(tree.hints)
        (folder / "sites.json").write_text(json.dumps(sites))
        for size in 1, count:
            (folder / f"{size}.txt").write_text("\n".join(list(sites)[:size]))
        values = {"DNS__HINTS": folder / "hints", "DNS__PORT": tree.port, "NET__RATE": 0}
        env = settings(folder) | {f"HEALTHCHECK_{key}": str(value) for key, value in values.items()}
        rows = []
        for collect in "bare aiohttp", "web", "web,tls", "web,tls,page", "dnscheck", DEFAULT:
            if collect == "bare aiohttp":
                bare = sys.executable, "-m", "benchmarks.bare_aiohttp", folder, HTTP_PORT, HTTPS_PORT
                one, many = (timed(*bare, size) for size in (1, count))
            else:
                scan = *HEALTHCHECK, "scan", "--collect", collect
                one, many = (timed(*scan, folder / f"{size}.txt", env=env) for size in (1, count))
                verify(env, count)
            each = (many.cpu - one.cpu) / (count - 1)
            rows.append(
                [
                    collect,
                    many.clock,
                    many.cpu,
                    one.clock,
                    each * 1000,
                    round(1 / each),
                    round(many.megabytes),
                ]
            )
        print_table(
            [
                f"{count} domains",
                "Clock s",
                "CPU s",
                "One: clock s",
                "CPU ms each",
                "A CPU-second",
                "Peak MB",
            ],
            rows,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
