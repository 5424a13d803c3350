import os
import subprocess
import sys

import pytest

HEALTHCHECK = [sys.executable, "-m", "healthcheck"]


@pytest.fixture
def healthcheck(tmp_path):
    """Run the real command line, with its default store in the test's own folder, and check its status."""

    def run(*arguments, status=0, env=None, stdin=None):
        done = subprocess.run(
            [*HEALTHCHECK, *map(str, arguments)],
            input=stdin or "",
            capture_output=True,
            text=True,
            env={**os.environ, "XDG_DATA_HOME": str(tmp_path), **(env or {})},
        )
        assert status is None or done.returncode == status, done.stderr
        return done

    return run
