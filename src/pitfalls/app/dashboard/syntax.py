"""The colours of a step's code. Pygments reads it; `run.css` has a colour for each kind of word."""

from functools import cache, lru_cache
from typing import NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token

_LONGEST = 12_000  # characters; longer code stays plain
_SHELLS = ("bash", "sh", "shell", "terminal", "exec_command", "execute_bash")
_CLASSES = {
    Token.Comment: "pf-comment",
    Token.Keyword: "pf-keyword",
    Token.Operator.Word: "pf-keyword",
    Token.Name.Tag: "pf-keyword",  # a key in JSON
    Token.String: "pf-string",
    Token.Number: "pf-number",
}


class Coloured(NamedTuple):
    start: int
    end: int
    css: str  # its class


@lru_cache(maxsize=2000)  # Review draws the same run for item after item
def colours(code: str, tool: str) -> tuple[Coloured, ...]:
    """In order, and without overlaps."""
    language = _language(code, tool.lower())
    if not language or len(code) > _LONGEST:
        return ()
    found: list[Coloured] = []
    for start, kind, text in _lexer(language).get_tokens_unprocessed(code):
        css = _class_of(kind)
        if css and found and found[-1].end == start and found[-1].css == css:
            found[-1] = found[-1]._replace(end=start + len(text))
        elif css:
            found.append(Coloured(start, start + len(text), css))
    return tuple(found)


def _language(code: str, tool: str) -> str:
    if code.startswith("{"):
        return "json"
    if tool in _SHELLS:
        return "bash"
    if "sql" in tool:
        return "sql"
    return "python" if not tool or "python" in tool else ""


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language)


@cache
def _class_of(kind: tuple[str, ...]) -> str:
    """A kind of token is a path, such as Literal.String.Double."""
    return next((css for family, css in _CLASSES.items() if kind[: len(family)] == family), "")
