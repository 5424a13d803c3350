import pytest

from healthcheck.config.importers import Input
from healthcheck.errors import BadInput
from healthcheck.importers.pasted import read_list


def read(text, column=""):
    return read_list(Input(), text, b"", column, "", "utf-8")


def test_names_alone_are_a_list_and_columns_are_a_table():
    assert list(read("# ours\na.test, b.test\nc.test;d.test")) == ["a.test", "b.test", "c.test", "d.test"]
    table = "a.test\tns1.host.test\nb.test\tns2.host.test"
    with pytest.raises(BadInput, match="the field “column”"):
        read(table)
    assert list(read(table, column="1")) == ["a.test", "b.test"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "at least one"),
        ("\n".join(f"d{n}.test" for n in range(10_001)), "at most 10,000"),
        ("a.test\n" + "bad..test\n" * 1000, "the rest was not read"),
    ],
    ids=["empty", "long", "faulty"],
)
def test_what_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)
