"""The keys that an outside agent was handed, so that `driver` can mask them whatever they look like."""

import os
import re
from collections.abc import Iterable

from pitfalls.importers.secrets import MASK

_NAMES_A_KEY = r"(?:key|token|secret|password)"
_KEY_VARIABLE = re.compile(rf"{_NAMES_A_KEY}$", re.IGNORECASE)
_KEY_IN_A_COMMAND = re.compile(rf"""(?:{_NAMES_A_KEY}(?:[=:] ?| +)|bearer +)["']?([\w+/=.~-]+)""", re.IGNORECASE)
_SHORTEST_KEY = 8


def known_keys(command: str, harmless_text: str = "") -> list[str]:
    """Those in the environment and in the command, longest first. A word of `harmless_text` is no secret."""
    values = {value for name, value in os.environ.items() if _KEY_VARIABLE.search(name)}
    values.update(_KEY_IN_A_COMMAND.findall(command))
    keys = [value for value in values if _could_be_a_key(value) and value not in harmless_text]
    return sorted(keys, key=len, reverse=True)


def without_keys(printed: bytearray, keys: Iterable[str]) -> bytearray:
    for key in keys:
        printed = printed.replace(os.fsencode(key), MASK.encode())
    return printed


def _could_be_a_key(value: str) -> bool:
    """A number is passed over, since masking one would break the JSON that it stands in."""
    return len(value) >= _SHORTEST_KEY and not value.isdigit()
