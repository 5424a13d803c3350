import os
import re

import pytest

from healthcheck.config import Settings, load
from tests.project.generated import GENERATED, PROJECT


@pytest.mark.parametrize("file", GENERATED)
def test_generated_files_are_current(file):
    assert (PROJECT / file).read_text() == GENERATED[file](), "run: python -m tests.project.generated"


def test_the_settings_file_holds_the_defaults(monkeypatch):
    for name in [name for name in os.environ if name.startswith("HEALTHCHECK_")]:
        monkeypatch.delenv(name)
    assert load(str(PROJECT / "config/healthcheck.yaml")) == Settings()


def test_the_readme_lists_every_page_and_links_lead_somewhere():
    pages = sorted((PROJECT / "docs").glob("*.md"))
    readme = PROJECT / "README.md"
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text()] == []
    for page in readme, PROJECT / "CHANGELOG.md", *pages:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {file}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
