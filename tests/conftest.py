import importlib.util

from tests.support import isolation

isolation.confine_to_loopback()

pytest_plugins = [
    name
    for name in ("cli", "tree", "services", "stores")
    for name in [f"tests.support.{name}"]
    if importlib.util.find_spec(name)
]
