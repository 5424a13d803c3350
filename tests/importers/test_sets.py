import subprocess
import zipfile

import pytest

from healthcheck.config.importers import Input
from healthcheck.errors import BadInput
from healthcheck.importers import sets
from healthcheck.importers.lists import ListFormat
from healthcheck.importers.progress import ProgressReporter
from tests.support.cli import HEALTHCHECK


async def members(store, name):
    return {member.domain: member.labels async for page in store.sets.members(name) for member in page}


def test_a_set_from_start_to_end(healthcheck, store_env):
    def run(*arguments, **options):
        return healthcheck("set", *arguments, env=store_env, **options)

    table = "Domain;Sector\nb.example;Bank\nA.example;\x1b[2J\nb.example;Again\nbad\x1b;x\n\n"
    said = run("add", "my-set", "-", "c.example", stdin=table).stderr
    assert "standard input, line 5: rejected" in said
    assert "3 added, 1 repeated, 1 rejected, 2 skipped (empty, comment, title or header); 7 read" in said
    shown = run("show", "my-set", "--labels").stdout
    assert shown == "a.example\tSector=\\x1b[2J\nb.example\tSector=Bank\nc.example\n"
    assert "1 removed, 1 not in the set" in run("remove", "my-set", "a.example", "z.example").stderr
    assert run("show", "my-set").stdout == "b.example\nc.example\n"
    run("sample", "half", "50%", "--from", "my-set")
    run("delete", "my-set", stdin="n\n", status=2)
    assert run("list").stdout == "half\t1\nmy-set\t2\n"
    run("delete", "my-set", "--yes")
    assert "there is no set" in run("show", "my-set", status=2).stderr


async def test_adding_again_keeps_other_labels(store, tmp_path):
    await store.sets.add("s", {"a.example": {"x": "1", "y": "1"}, "b.example": {"x": "1"}})
    (file := tmp_path / "list").write_text("domain,y\na.example,2\nb.example,\nc.example,3\n")
    outcome = await sets.add_to_set(store, "s", [str(file)], Input(), ListFormat(), ProgressReporter())
    assert (outcome.changed, outcome.unchanged, outcome.repeated) == (1, 2, 0)
    assert await members(store, "s") == {
        "a.example": {"x": "1", "y": "2"},
        "b.example": {"x": "1"},
        "c.example": {"y": "3"},
    }


async def test_replacing_keeps_nothing_else(store):
    await store.sets.add("s", {"a.example": {"x": "1"}, "b.example": {}})
    outcome = await sets.replace_set(
        store, "s", ["a.example", "c.example"], Input(), ListFormat(), ProgressReporter()
    )
    assert (outcome.changed, outcome.unchanged) == (1, 1)
    assert await members(store, "s") == {"a.example": {}, "c.example": {}}


async def test_a_file_that_fails_late_adds_nothing(store, tmp_path):
    (file := tmp_path / "list").write_bytes(
        b"".join(b"d%d.example\n" % n for n in range(9000)) + b"\xe5.se\n"
    )
    with pytest.raises(BadInput, match="line 9001"):
        await sets.add_to_set(store, "s", [str(file)], Input(), ListFormat(), ProgressReporter())
    assert await store.sets.sizes() == {}


async def test_samples_are_exact_spread_and_repeatable(store):
    await store.sets.add("all", {f"d{n:04}.example": {"n": str(n)} for n in range(1200)})

    async def draw(name, amount, seed):
        await sets.sample(store, name, amount, "all", seed, ProgressReporter())
        return await members(store, name)

    first = await draw("a", "120", "1")
    assert len(first) == 120
    assert 40 < sum(int(labels["n"]) < 600 for labels in first.values()) < 80
    assert await draw("b", "10%", "1") == first != await draw("c", "120", "2")
    for name, amount, cause in [("a", "1", "exists"), ("d", "1201", "1,201 from 1,200"), ("d", "x", "count")]:
        with pytest.raises(BadInput, match=cause):
            await draw(name, amount, "1")


def test_pipes(tmp_path):
    add = [*HEALTHCHECK, "set", "add", "s", "-", "--store", tmp_path / "store"]
    with zipfile.ZipFile(tmp_path / "list.zip", "w") as archive:
        archive.writestr("list.csv", "1,a.example\n")
    done = subprocess.run(add, input=(tmp_path / "list.zip").read_bytes(), capture_output=True)
    assert b"1 added" in done.stderr
    with subprocess.Popen(["cat", "/dev/zero"], stdout=subprocess.PIPE) as endless:
        done = subprocess.run(add, stdin=endless.stdout, capture_output=True, timeout=30)
    assert b"input.max_line" in done.stderr


def test_a_new_set_whose_name_differs_only_in_case_is_pointed_out(healthcheck):
    assert "beside" not in healthcheck("set", "add", "reg-a", "a.example").stderr
    assert "Reg-A is a new set beside reg-a" in healthcheck("set", "add", "Reg-A", "b.example").stderr
