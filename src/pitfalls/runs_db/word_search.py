"""The words by which a run can be found. `run_rows` stores them in `run_words`, and `Filters` searches them.

A run's distinct words are a fraction of its text. Most of them are numbers and ids, so they are kept in two columns,
and a search for a word without digits reads only the short one. A "quoted phrase" is then sought in the text of the
runs that have all its words.
"""

import re
from collections.abc import Iterable

_QUOTED = re.compile(r'["“„]([^"“”„]+)["“”]')
_DIGITS = b"0123456789"
_WORD_BREAKS = b"()[]{},'\"`=;<>|*"  # beside white space; dots and dashes stay within a word

# Tables for bytes.translate, which is several times quicker on a run's text than a regular expression.
_DIGITS_TO_SPACES = bytes.maketrans(_DIGITS, b" " * len(_DIGITS))
_BREAKS_TO_SPACES = bytes.maketrans(_WORD_BREAKS, b" " * len(_WORD_BREAKS))


def words_in(*texts: str) -> set[bytes]:
    """The distinct words, in lower case and as UTF-8."""
    encoded = [text.lower().encode("utf-8", "replace") for text in texts]
    return set(b" ".join(encoded).translate(_BREAKS_TO_SPACES).split())


def search_columns(texts: Iterable[str]) -> dict[str, str]:
    """What `run_words` holds of a run. "tomcat01" is kept whole in `with_digits`, and as "tomcat" in `plain`."""
    words = words_in(*texts)
    plain = set(b" ".join(words).translate(_DIGITS_TO_SPACES).split())
    with_digits = words - plain
    return {"plain": b" ".join(plain).decode(), "with_digits": b" ".join(with_digits).decode()}


def column_to_search(word: bytes) -> str:
    """The column of `run_words` that contains `word`, if the run's text does."""
    has_digit = any(byte in _DIGITS for byte in word)
    return "with_digits" if has_digit else "plain"


def phrase_patterns(search: str) -> list[str]:
    """A regular expression for each quoted phrase, in which any white space may stand between the words.

    Python and DuckDB read these alike.
    """
    phrases = [phrase.split() for phrase in _QUOTED.findall(search)]
    return [r"\s+".join(map(re.escape, words)) for words in phrases if words]


def words_sought(search: str) -> set[bytes]:
    """The words of a search, those of its phrases too."""
    return words_in(_QUOTED.sub(r" \1 ", search))


def match_pattern(search: str) -> re.Pattern[str] | None:
    """What to mark in a run that a search found: its phrases, and its other words. None for an empty search."""
    loose_words = sorted(words_in(_QUOTED.sub(" ", search)), key=len, reverse=True)
    patterns = phrase_patterns(search) + [re.escape(word.decode()) for word in loose_words]
    return re.compile("|".join(patterns), re.IGNORECASE) if patterns else None
