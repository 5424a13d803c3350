"""Each use case once, for the Python API, the commands and the dashboard.

A use case prints nothing. It tells of its progress through a `ProgressReporter`, and puts a question
through a `Confirm`.
"""

from collections.abc import Callable

Confirm = Callable[[str], None]  # takes a question, and raises unless the answer is yes
