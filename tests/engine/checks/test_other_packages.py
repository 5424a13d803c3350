"""The example in docs/architecture.md, built as a wheel and installed by pip."""

import json
import re
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.project.generated import PROJECT

PAGE = (PROJECT / "docs/architecture.md").read_text()
EXAMPLE, PYPROJECT = (re.search(rf"```{kind}\n(.*?)```", PAGE, re.S)[1] for kind in ("python", "toml"))
ON_THE_SECTION = '''
from healthcheck.engine.checks.registry import collected

@check("mail-caa", Caa, area="mail", version=1, needs=[collected, caa_replies], cites="RFC 8659")
def both(result, replies):
    """It reads its collector's section, and a fact."""
    if result.dkim:
        yield Caa.NO_CAA.among(replies)
'''


@pytest.fixture
def install(tmp_path, tree):
    """Gives the environment in which the package is installed."""

    def install(source):
        [(group, entries)] = tomllib.loads(PYPROJECT)["project"]["entry-points"].items()
        [(name, module)] = entries.items()
        info = {
            "METADATA": "Metadata-Version: 2.1\nName: acme-checks\nVersion: 1.0\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "entry_points.txt": f"[{group}]\n{name} = {module}\n",
            "RECORD": "",
        }
        path, site = tmp_path / "acme_checks-1.0-py3-none-any.whl", tmp_path / "site"
        with zipfile.ZipFile(path, "w") as wheel:
            wheel.writestr(f"{module}.py", source)
            for file, text in info.items():
                wheel.writestr(f"acme_checks-1.0.dist-info/{file}", text)
        pip = [sys.executable, "-m", "pip", "install", "--no-index", "--disable-pip-version-check"]
        subprocess.run([*pip, "--target", site, path], check=True, capture_output=True)
        return {**tree.env, "PYTHONPATH": f"{PROJECT}:{site}"}

    return install


def test_an_installed_package_adds_checks_with_their_causes(healthcheck, install, tree):
    tree.zone("a.test")
    tree.zone("b.test").add('@ CAA 0 issue "ca.test"')
    env = install(EXAMPLE + ON_THE_SECTION)
    result = json.loads(
        healthcheck("check", "a.test", "--collect", "dnscheck,mail", "--json", env=env, status=1).stdout
    )
    findings = result["dnscheck"] + result["mailcheck"]
    [cause] = [cause for cause in result["causes"] if cause["id"] == "any-authority"]
    assert [findings[place]["testcase"] for place in cause["findings"]] == ["zone90", "mail-caa"]
    good = json.loads(healthcheck("check", "b.test", "--test", "zone90", "--json", env=env).stdout)
    assert (good["dnscheck"], good.get("unmeasured")) == ([], None)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (EXAMPLE.replace("zone90", "zone02"), "zone02 in acme_checks repeats the id of one in healthcheck."),
        (EXAMPLE.replace('area="zone"', 'area="zones"'), "has the area zones"),
        ("import missing_library", "No module named 'missing_library'"),
    ],
    ids=["repeated id", "unknown area", "broken import"],
)
def test_a_faulty_package_is_named(healthcheck, install, source, message):
    error = healthcheck("check", "--list", env=install(source), status=2).stderr
    assert message in error and "acme-checks" in error
