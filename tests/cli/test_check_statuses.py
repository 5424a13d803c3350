"""--fail-on, --policy and --format nagios."""

import json
import re

import pytest
from click.testing import CliRunner

from healthcheck.cli.main import healthcheck
from healthcheck.demo.dns import behaviours as b

PLUGIN_LINE = re.compile(r"HEALTHCHECK (\w+) - ([^|\n]+?)( \| time=[0-9.]+s;;;0( \w+=[0-9]+;;;0){4})?\n")


@pytest.fixture(scope="module")
def check(module_tree, tmp_path_factory):
    module_tree.zone("good.test")
    module_tree.zone("lame.test")
    module_tree.zone("xn--caf-dma.test")
    module_tree.server("ns2.xn--caf-dma.test").behave(b.lame)
    module_tree.server("ns2.lame.test").behave(b.lame)
    env = module_tree.env | {
        "HEALTHCHECK_STORE__URL": str(tmp_path_factory.mktemp("check") / "store.sqlite"),
        "HEALTHCHECK_CHECKS__DISABLED": "syntax06",
        "HEALTHCHECK_CRAWL__COLLECT": "dnscheck",
        "HEALTHCHECK_POLICIES__CUSTOM": "{signed: [unsigned], typo: [lame-servers]}",
    }
    CliRunner().invoke(healthcheck, ["optout", "add", "shy.test", "--reason", "asked"], env=env)
    return lambda line: CliRunner().invoke(healthcheck, ["check", *line.split()], env=env)


@pytest.mark.parametrize(
    ("line", "status", "text"),
    [
        ("lame.test --fail-on warning", 1, "lame"),
        ("lame.test --fail-on critical", 0, "lame"),
        ("good.test --fail-on warning", 1, "DS07_NOT_SIGNED"),
        ("good.test --fail-on critical", 0, "Advice"),
        ("shy.test --fail-on warning", 3, "not measured"),
        ("good.test --policy predelegation", 0, "Accepted by the policy predelegation."),
        ("lame.test --policy predelegation", 1, "Rejected"),
        ("shy.test --policy predelegation", 3, "Neither accepted nor rejected"),
        ("good.test --policy predelegation --test basic", 3, "too-few-servers"),
        ("good.test --policy predelegation --fail-on notice", 1, "Accepted"),
        ("good.test --policy signed", 1, "Not signed"),
        ("good.test --policy typo", 2, "did you mean lame-server?"),
        ("good.test --policy other", 2, "predelegation, signed"),
    ],
)
def test_the_status(check, line, status, text):
    done = check(line)
    assert (done.exit_code, text in done.output) == (status, True), done.output


def test_an_international_name_is_shown_in_both_forms_except_in_a_command(check):
    lines = check("café.test").stdout.splitlines()
    assert lines[0] == "xn--caf-dma.test (café.test)"
    assert "ns2.xn--caf-dma.test (ns2.café.test)" in " ".join(lines)
    assert [line.isascii() for line in lines if line.startswith("  See")] == [True]


def test_json_has_the_decision(check):
    result = json.loads(check("lame.test --policy predelegation --format json").stdout)
    assert (result["domain"], result["accepted"]) == ("lame.test", False)
    assert [reason["cause"] for reason in result["reasons"]] == ["lame-server"]


@pytest.mark.parametrize(
    ("line", "status", "text"),
    [
        ("good.test", 0, "no fault"),
        ("lame.test", 1, "(lame-server)"),
        ("lame.test --fail-on warning", 2, "(lame-server)"),
        ("lame.test --policy predelegation", 2, "ns2.lame.test"),
        ("no.test", 2, "not delegated"),
        ("shy.test", 3, "opted out"),
        ("good.test --allow 127.9.0.0/16", 3, "root server"),
        ("a|b..test", 3, "cannot be part"),
        ("good.test --unknown", 3, "--unknown"),
    ],
)
def test_nagios(check, line, status, text):
    done = check(f"{line} --format nagios")
    state, summary, *_ = PLUGIN_LINE.fullmatch(done.output).groups()
    assert (done.exit_code, state) == (status, ["OK", "WARNING", "CRITICAL", "UNKNOWN"][status]), summary
    assert text in summary
