"""Filters as JSON. Their operands are converted as attributes are, and may also be patterns."""

import re
from typing import Any

from ._attributes import pack_json, to_builtin, unpack_json
from .errors import InvalidError

_OPTIONS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
_ESCAPE = r"\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|\\."
_PART = rf"{_ESCAPE}|\[\^?\]?(?:\\.|[^\]\\])*\]|\{{,\d*\}}"


def _respell(found: re.Match[str]) -> str:
    """Return PCRE2's spelling of an escape, a class or a count that has no lower bound."""
    part = found[0]
    if part[0] == "[":
        return re.sub(_ESCAPE, _respell, part, flags=re.DOTALL)
    if part[0] == "{":
        return "{0" + part[1:]
    if len(part) > 2:
        return rf"\x{{{part[2:]}}}"
    return {r"\Z": r"\z", r"\v": r"\x0b"}.get(part, part)


def _to_operand(value: Any) -> Any:
    if not isinstance(value, re.Pattern):
        return to_builtin(value)
    if not isinstance(value.pattern, str):
        raise InvalidError("a pattern must be compiled from a str, not from bytes")
    # In Python, \w, \d and \b know all of Unicode. In PCRE2 they do so only when asked.
    start = "" if value.flags & re.ASCII else "(*UCP)"
    return {
        "$regex": start + re.sub(_PART, _respell, value.pattern, flags=re.DOTALL),
        "$options": "".join(letter for letter, flag in _OPTIONS.items() if value.flags & flag),
    }


def pack_filter(where: Any) -> bytes:
    return pack_json(where, _to_operand)


def filter_to_json(where: Any) -> Any:
    """Return a copy of a filter that holds only the values that JSON has."""
    return unpack_json(pack_filter(where))
