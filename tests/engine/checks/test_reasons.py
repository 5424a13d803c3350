import pytest

from healthcheck.engine.looks import separate_reason_args
from healthcheck.model.reason import HostReason, Reason, args_of, code_of, family_of, in_words
from healthcheck.model.result import Result

REASONS = [reason for table in Reason.__subclasses__() for reason in table]


def test_every_reason_carries_any_text_in_its_arguments():
    text = "a?b&c=d {e} å+%20"
    for declared in REASONS:
        args = dict.fromkeys(declared.fields, text)
        reason = declared(**args)
        assert (code_of(reason), args_of(reason), " " in reason) == (declared, args, False)
        assert in_words(reason) == declared.words.format_map(args)
        assert "{" not in in_words(declared)


def test_a_missing_argument_and_a_repeated_code_are_errors():
    with pytest.raises(TypeError, match="seconds"):
        HostReason.OUT_OF_TIME()
    with pytest.raises(ValueError, match="declared twice"):

        class Other(Reason):
            BUSY = "too-busy", "other words"


def test_a_reason_within_a_reason_is_put_in_words():
    reason = HostReason.DNS_OBSTRUCTED(family="IPv6", transport="UDP", reason=HostReason.EDNS_DROPPED)
    assert in_words(reason).endswith("IPv6 UDP: something on the path drops DNS queries that use EDNS")
    assert family_of(reason) == "IPv6"


def test_a_result_keeps_bare_codes_with_their_arguments_beside_them():
    udp, tcp = (HostReason.DNS_UNREACHABLE(family="IPv6", transport=each) for each in ("UDP", "TCP"))
    result = Result("a.test", 1, 0, 0, unmeasured={udp: ["basic02"], tcp: ["zone01"]}, skipped=[udp])
    for _ in "first look", "second look":
        separate_reason_args(result)
        assert result.unmeasured == {"dns-unreachable": ["basic02", "zone01"]}
        assert (result.skipped, result.reasons("dns-unreachable")) == (["dns-unreachable"], [tcp, udp])
