import signal

from hypothesis import settings

from tests.support import isolation

isolation.confine_to_loopback()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.support.cli", "tests.support.tree", "tests.support.services", "tests.support.stores"]

# A shell's background job starts deaf to Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
