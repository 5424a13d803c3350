"""Commands that must pick the right run, or ask before they lose something. On both stores."""

import json
import time

import pytest

from healthcheck.errors import BadInput
from healthcheck.model.optout import OptOut
from healthcheck.store.maintenance.set_names import delete_set, take_name
from healthcheck.store.repositories.runs import IN_PROGRESS
from healthcheck.store.repositories.users import User, Users
from tests.report.support import add_run, result


@pytest.fixture
def command(healthcheck, store_env):
    return lambda *arguments, **options: healthcheck(*arguments, env=store_env, **options)


async def test_latest_is_the_newest_finished_run_of_the_set(store, command):
    for name, state in (
        ("a", "finished"),
        ("b", "finished"),
        ("a", "running"),
        ("a", "cancelled"),
        ("c", "cancelled"),
    ):
        await add_run(store, [result(f"{name}.test")], name, state=state)
    assert (await store.runs.find("latest")).testrun == 2
    assert (await store.runs.find("latest", prefer=IN_PROGRESS)).testrun == 3
    for text, name, message in (
        ("latest", "c", "5 is cancelled"),
        ("latest", "d", "no runs"),
        ("2", "a", "'b'"),
    ):
        with pytest.raises(BadInput, match=message):
            await store.runs.find(text, name)
    assert json.loads(command("export", "latest", "--set", "a").stdout)["testrun"] == 1
    assert json.loads(command("diff", "1", "latest", "--format", "json").stdout)["after"] == 1


def test_every_command_that_takes_a_run_takes_a_set():
    from healthcheck.cli.main import healthcheck

    commands = [healthcheck.get_command(None, name) for name in healthcheck.list_commands(None)]
    commands += [sub for each in commands for sub in getattr(each, "commands", {}).values()]
    taking = [each for each in commands if any(param.metavar == "RUN" for param in each.params)]
    assert len(taking) >= 10
    assert [each.name for each in taking if not any("--set" in param.opts for param in each.params)] == []


async def test_an_optout_is_not_weakened_or_made_universal_unasked(store, command):
    soon = time.time() + 1000
    strict = OptOut("domain", "a.test", "no-contact", "asked", 1)
    await store.optouts.add(strict)
    await store.optouts.add(OptOut("domain", "brief.test", "dns-only", "asked", 1, soon))
    await store.optouts.add(OptOut("domain", "over.test", "no-contact", "asked", 1, 2))
    for kind, target, level, expires, asks in (
        ("domain", "a.test", "no-contact", soon, True),
        ("domain", "a.test", "no-contact", None, False),
        ("domain", "brief.test", "no-contact", soon + 1, False),
        ("domain", "brief.test", "no-contact", soon - 1, True),
        ("domain", "over.test", "dns-only", None, False),
        ("domain", "test", "dns-only", None, True),
        ("network", "::/0", "dns-only", None, True),
        ("network", "192.0.2.0/24", "dns-only", None, False),
    ):
        assert bool(await store.optouts.question_before(OptOut(kind, target, level, "x", 1, expires))) == asks
    weaker = "optout", "add", "a.test", "--reason", "x", "--level", "dns-only"
    assert "stricter" in command(*weaker, status=2).stderr
    assert "every domain" in command("optout", "add", ".", "--reason", "x", stdin="n\n", status=2).stderr
    assert (await store.optouts.all())[0] == strict
    command(*weaker, "--yes")
    assert (await store.optouts.all())[0].level == "dns-only"


@pytest.mark.parametrize(
    "first", [("set", "add", "reg ", "new.test"), ("user", "grant", "new", "--viewer", "reg")]
)
async def test_a_new_holder_of_a_name_gets_none_of_its_runs_or_users(store, command, first):
    users = Users(store)
    await users.add(User("old", roles={"reg": "operator"}))
    await users.add(User("new"))
    await add_run(
        store, [result("old.test")], "reg"
    )  # as format 1 leaves a deleted set: runs, and no members
    assert "reg (until run 1)" in command(*first).stderr
    assert (await store.runs.get(1)).domainset == "reg (until run 1)"
    assert (await users.find("old")).roles == {"reg (until run 1)": "operator"}
    assert await store.sets.names() == ["reg"] or (await users.find("new")).roles == {"reg": "viewer"}


async def test_a_role_granted_ahead_holds_until_its_set_is_deleted(store):
    users = Users(store)
    await users.add(User("early", roles={"reg": "viewer"}))
    await store.sets.add(await take_name(store, "reg"), {"a.test": {}})
    assert (await take_name(store, " reg"), (await users.find("early")).roles) == ("reg", {"reg": "viewer"})
    await delete_set(store, "reg")
    await take_name(store, "reg")
    assert (await users.find("early")).roles == {}
    await store.sets.add("spaced ", {"a.test": {}})
    assert await take_name(store, "spaced ") == "spaced "
