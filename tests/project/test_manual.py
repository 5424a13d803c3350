"""The README and the manual, held against the product."""

import os
import re
import shlex
import subprocess

import msgspec
import pytest

from healthcheck.config import Settings
from healthcheck.demo import scenario
from healthcheck.demo.internet import open_demo_internet
from healthcheck.model.result import Result
from tests.followup.conftest import Letter
from tests.project.generated import PROJECT
from tests.support.cli import HEALTHCHECK


def blocks(kind, text):
    return re.findall(rf"^```{kind}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def environment(settings):
    """The variables that give the settings which are not at their defaults."""
    defaults = msgspec.to_builtins(Settings())
    return {
        f"HEALTHCHECK_{section}__{key}".upper(): as_text(value)
        for section, values in msgspec.to_builtins(settings).items()
        for key, value in values.items()
        if value != defaults[section][key]
    }


def as_text(value):
    if isinstance(value, list | tuple):
        return ",".join(value)
    return msgspec.json.encode(value).decode() if isinstance(value, dict) else str(value)


class Registry:
    """A registry's working folder, and a shell in it that reaches the demo's internet."""

    def __init__(self, folder, world):
        self.folder, labels = folder, scenario.populate(world)
        self.weeks = scenario.stages(world)
        next(self.weeks)
        (folder / "example.zone").write_text(
            "$ORIGIN example.\n$TTL 3600\n@ SOA ns.nic hostmaster.nic 1 1 1 1 1\n"
            + "".join(f"{domain}. NS ns.nic\n" for domain in labels)
        )
        rows = [f"{domain},{each['registrar']},{each['contact']}\n" for domain, each in labels.items()]
        (folder / "registrars.csv").write_text("domain,registrar,contact\n" + "".join(rows))
        (folder / "sent").mkdir()
        self.env = {**os.environ, **environment(world.settings()), "COLUMNS": "100"}

    def run(self, commands, status=0):
        programs = f"""
            healthcheck() {{ {shlex.join(HEALTHCHECK)} "$@"; }}
            sendmail() {{ cat > "$(mktemp -p sent)"; }}
        """
        shell = ["sh", "-ec", programs + commands]
        done = subprocess.run(shell, cwd=self.folder, env=self.env, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout


@pytest.fixture
def registry(tmp_path):
    with open_demo_internet() as world:
        yield Registry(tmp_path, world)


def test_the_readme_shows_what_check_prints(registry):
    [example] = blocks("console", (PROJECT / "README.md").read_text())
    command, shown = example.removeprefix("$ ").split("\n", 1)
    assert registry.run(command, status=1) == shown


def test_the_week_goes_as_the_page_says(registry):
    page = (PROJECT / "docs/week.md").read_text()
    first, second = ("".join(blocks("sh", week)) for week in page.split("## The next Monday"))
    printed = registry.run(first)
    next(registry.weeks)
    printed += registry.run("export HEALTHCHECK_CONFIG=healthcheck.yaml\n" + second)
    assert (registry.folder / "registrars.csv").read_text().startswith(*blocks("csv", page))
    assert "Birch Domains" in (registry.folder / "health.html").read_text()
    letters = [Letter(path) for path in (registry.folder / "sent").iterdir()]
    assert len(letters) == len(scenario.REGISTRARS)
    assert any(("airline.example", "expired-signatures") in letter.notes for letter in letters)
    assert re.search(r"airline\.example +expired-signatures +.*fixed", printed)
    for shown in blocks("text", page):
        assert shown in printed


def structs_in(kind, seen):
    """The structs that a type holds, however deep."""
    if isinstance(kind, msgspec.inspect.StructType):
        if kind.cls in seen:
            return seen
        seen[kind.cls] = {field.encode_name for field in kind.fields}
        parts = [field.type for field in kind.fields]
    else:
        parts = [*getattr(kind, "types", ()), getattr(kind, "item_type", 0), getattr(kind, "value_type", 0)]
    for part in filter(None, parts):
        structs_in(part, seen)
    return seen


def test_one_section_of_the_page_names_all_fields_of_each_part_of_a_result():
    page = (PROJECT / "docs/results.md").read_text()
    sections = [set(re.findall(r"`(\w+)`", section)) for section in page.split("\n## ")]
    structs = structs_in(msgspec.inspect.type_info(Result), {})
    assert {"Finding", "Certificate", "DkimKey", "Route"} <= {struct.__name__ for struct in structs}
    lacking = {
        struct.__name__: min((fields - named for named in sections), key=len)
        for struct, fields in structs.items()
    }
    assert {name: fields for name, fields in lacking.items() if fields} == {}
