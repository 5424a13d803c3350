"""The benchmarks take too long to run here, but a renamed function must not break them unseen."""

import ast
import pkgutil
from pathlib import Path

from benchmarks import fuzz


def test_all_that_the_benchmarks_import_exists():
    for file in Path(fuzz.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(("healthcheck", "tests")):
                for alias in node.names:
                    assert pkgutil.resolve_name(f"{node.module}.{alias.name}") is not None


def test_the_fuzzers_accept_their_seeds():
    assert fuzz.TARGETS
    for function, seeds in fuzz.TARGETS.values():
        for seed in seeds:
            function(seed)
