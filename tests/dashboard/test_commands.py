import json
from urllib.request import Request, urlopen

from tests.dashboard.support import PASSWORD
from tests.support.dashboard import Serve


def test_users_and_tokens_from_the_command_line(healthcheck, tmp_path):
    store = tmp_path / "store.sqlite"

    def user(*arguments, **options):
        return healthcheck("user", *arguments, "--store", store, **options)

    assert "12 to" in user("add", "vera", stdin="short\n", status=2).stderr
    assert "no set 'a'" in user("add", "Vera", "--viewer", "a", "--viewer", "b", stdin=f"{PASSWORD}\n").stderr
    assert "already" in user("add", "vera", "--no-password", status=2).stderr
    user("grant", "vera", "--operator", "a", "--quota", 5)
    user("revoke", "vera", "b")
    [listed] = json.loads(user("list", "--json").stdout)
    assert (listed["name"], listed["roles"], "password" in listed) == ("vera", {"a": "operator"}, False)
    assert (listed["checks"], listed["quota"]) == (True, 5)
    assert "checks" not in user("revoke", "vera", "--checks").stderr

    token = user("token", "add", "vera", "--label", "monitor", "--expires", "9d").stdout.strip()
    with Serve(tmp_path, store) as server:
        request = Request(f"{server.url}/api/v1/runs", headers={"Authorization": f"Bearer {token}"})
        with urlopen(request) as answer:
            assert json.load(answer)["runs"]["total"] == 0
        taken = healthcheck("serve", "--store", store, "--port", server.port, status=2)
        assert "cannot listen" in taken.stderr
        server.stop()
        assert server.process.returncode == 0

    kept = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"$argon2id$" in kept
    assert PASSWORD.encode() not in kept
    assert token.encode() not in kept
    [key] = json.loads(user("token", "list", "--json").stdout)
    user("token", "revoke", key["id"])
    assert "no tokens" in user("token", "list").stderr
    assert "No user is left" in user("delete", "vera").stderr
