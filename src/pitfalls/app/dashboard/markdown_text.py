"""Streamlit reads Markdown in nearly every label. Pages pass text from a run through `plain` before it goes there."""

import re

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
_JOINER = "\u2060"
# Places within what Streamlit would turn into a link, an emoji, an icon or an arrow.
_AUTOMATIC = re.compile(r"(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])", re.IGNORECASE)


def plain(text: object) -> str:
    """`text` made safe for anything that Streamlit reads as Markdown: labels, captions, alerts, toasts.

    Links, emoji, icons and arrows are made after escapes are read, so an invisible joiner breaks those up.
    """
    one_line = " ".join(str(text).split())
    broken_up = _AUTOMATIC.sub(_JOINER, one_line)
    return _PUNCTUATION.sub(r"\\\g<0>", broken_up)
