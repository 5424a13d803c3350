"""The guards that keep every test on this machine. No socket is opened here."""

import sys

import pytest

from healthcheck.config import load
from tests.support.isolation import LOOPBACK, LeftTheMachine


@pytest.mark.parametrize("event", ["socket.connect", "socket.sendto"])
def test_the_audit_hook_refuses_other_hosts(event):
    with pytest.raises(LeftTheMachine):
        sys.audit(event, None, ("elsewhere.invalid", 53))


def test_the_product_is_confined_to_loopback_by_default():
    assert load().net.allow == LOOPBACK
