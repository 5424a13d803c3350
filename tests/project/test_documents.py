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
    for page in readme, *pages:
        targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
        assert [target for target in targets if not (page.parent / target).exists()] == [], page.name
