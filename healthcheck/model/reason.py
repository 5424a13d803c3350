"""Reasons: why something was not measured, is invalid or failed.

A reason is stored as a stable code, followed by its arguments as a URL's query if it has any, such as
`out-of-time?seconds=60`. Logic compares codes, and `in_words` makes the sentence for display.
"""

from enum import StrEnum
from string import Formatter
from typing import Self
from urllib.parse import parse_qsl, urlencode

_DECLARED: dict[str, "Reason"] = {}


class Reason(StrEnum):
    """A table of reasons. Each has its code and its words, and general words if those have {arguments}.

    An argument called `reason` is itself a reason.
    """

    words: str
    general: str
    fields: set[str]

    def __new__(cls, code: str, words: str = "", general: str = "") -> Self:
        if code in _DECLARED:
            raise ValueError(f"the reason {code} is declared twice")
        member = str.__new__(cls, code)
        member._value_, member.words = code, words
        member.fields = {field for _, field, _, _ in Formatter().parse(words) if field}
        member.general = general or (code.replace("-", " ") if member.fields else words)
        _DECLARED[code] = member
        return member

    def __call__(self, **args: object) -> str:
        """The reason with its arguments."""
        if args.keys() != self.fields:
            raise TypeError(f"the reason {self} takes {sorted(self.fields)}, not {sorted(args)}")
        return with_args(self.value, {name: str(value) for name, value in args.items()})


def with_args(code: str, args: dict[str, str]) -> str:
    return f"{code}?{urlencode(args, errors='replace')}" if args else code


def code_of(reason: str) -> str:
    """The reason without its arguments. The prose that older results hold is left whole."""
    code = reason.partition("?")[0]
    return code if code in _DECLARED else reason


def args_of(reason: str) -> dict[str, str]:
    return dict(parse_qsl(reason[len(code_of(reason)) + 1 :], keep_blank_values=True))


def in_words(reason: str) -> str:
    """The reason as plain text, which may hold anything that a server sent."""
    if (declared := _DECLARED.get(code_of(reason))) is None:
        return reason
    args = args_of(reason)
    if not args.keys() >= declared.fields:
        return declared.general
    if "reason" in args:
        args["reason"] = in_words(args["reason"])
    return declared.words.format_map(args)
