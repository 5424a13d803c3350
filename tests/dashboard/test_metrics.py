import re
import subprocess
from pathlib import Path

import yaml
from prometheus_client.parser import text_string_to_metric_families

from healthcheck.model.impact import Impact
from tests.dashboard.browsing import program
from tests.report.support import add_run, result

RULES = Path(__file__).parents[2] / "config/alerts.yaml"


def samples(text):
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def promtool(*arguments, given=None):
    done = subprocess.run([program("promtool"), *arguments], input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


async def test_each_sets_last_finished_run_is_shown_to_those_who_see_it(client):
    assert (await (await client()).get("/metrics")).status == 401
    for user, runs in ("vera", {"alder": 2}), ("root", {"alder": 2, "birch": 3}):
        found = samples((await (await client(user, token=True)).get("/metrics")).body)
        assert {each.labels["set"] for each in found} == runs.keys()
        assert {
            each.labels["set"]: each.value for each in found if each.name == "healthcheck_set_run"
        } == runs
    levels = {s.labels["level"]: s.value for s in found if "level" in s.labels and s.labels["set"] == "alder"}
    assert (sum(levels.values()), levels["unmeasured"]) == (6, 1)


async def test_promtool_accepts_the_metrics_and_the_rules_fire_on_them(client, embedded, tmp_path):
    name = 'a "set"\\'
    await add_run(embedded, [result("a.test", impact=Impact("down")), result("b.test")], name)
    text = (await (await client("root", token=True)).get("/metrics")).body
    promtool("check", "metrics", given=text)
    promtool("check", "rules", RULES)
    assert all(f"\n{metric}{{" in text for metric in re.findall(r"healthcheck_set_\w+", RULES.read_text()))
    lines = [line.rpartition(" ") for line in text.splitlines() if not line.startswith("#")]
    alert = {
        "exp_labels": {"set": name, "severity": "critical"},
        "exp_annotations": {"summary": f"DNS is down for 50% of {name}"},
    }
    test = {
        "input_series": [{"series": series, "values": value} for series, _, value in lines],
        "alert_rule_test": [
            {"alertname": "HealthcheckManyDomainsDown", "eval_time": "1m", "exp_alerts": [alert]}
        ],
    }
    (tmp_path / "test.yaml").write_text(yaml.dump({"rule_files": [str(RULES)], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yaml")
