"""Making a provider's or a model's words fit to show and to store: no key, no control character, one line."""

import os
import re

_LONGEST_LINE = 300  # characters
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SECRET = re.compile(r"\bsk-[\w*.-]{6,}|(?<=Bearer )\S+|(?<=key=)[^\s&'\"]+|(?<=://)[^\s/@]{1,300}(?=@)")
_LITELLM_PREFIX = re.compile(r"^(?:litellm\.\w+: |\w+(?:Error|Exception)(?::| -) )+")


def without_keys(text: str) -> str:
    """Hides the values of secret environment variables, and whatever looks like a key."""
    for name, value in os.environ.items():
        if len(value) >= 8 and _SECRET_NAME.search(name):
            text = text.replace(value, "[key]")
    return _SECRET.sub("[key]", text)


def one_line(message: str) -> str:
    """An error's own words, fit to print and to store."""
    before_traceback = without_keys(message).partition("Traceback (most recent call last)")[0]
    joined = " ".join(before_traceback.split())
    printable = "".join(filter(str.isprintable, joined))
    text = _LITELLM_PREFIX.sub("", printable)
    if len(text) > _LONGEST_LINE:
        return text[: _LONGEST_LINE - 1] + "…"
    return text
