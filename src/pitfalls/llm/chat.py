"""What goes to a model, what comes back and what can go wrong: the words that all callers of a model share."""

import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pitfalls.taxonomy.errors import PitfallsError

Schema = Mapping[str, Any]  # a JSON Schema


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Reply:
    text: str
    cut_off: bool = False  # the model ran into its limit on output
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float | None = None  # US dollars; None when the model has no known price
    left_out: frozenset[str] = frozenset()  # "schema" or "temperature", if it was asked for and not sent


class ModelError(PitfallsError):
    """This request got no usable reply, retries included. Others may."""


class ContextOverflow(ModelError):
    """The request is longer than the model can read."""


class FatalModelError(ModelError):
    """No request can succeed: the key, the model's name or the address is wrong, or the credit is gone."""


class Stopped(PitfallsError):
    """The call was not made, because the job is stopping."""


def encodable(text: str) -> str:
    """Code and models can give half of a surrogate pair, which no request or file can carry."""
    return text.encode("utf-8", "replace").decode()


def response_format(schema: Schema) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}}


_TOKENS_AROUND_A_MESSAGE = 4
_LETTERS = (string.ascii_letters + " ").encode()


def estimate_tokens(text: str) -> int:
    """Tokens in `text`, roughly. A real tokenizer would take longer than all else that is done for a run.

    Words take about five bytes a token; digits, punctuation and other scripts under two.
    """
    data = text.encode("utf-8", "replace")
    dense = len(data.translate(None, _LETTERS))
    letters = len(data) - dense
    return round(letters / 5 + dense / 1.7)


def prompt_tokens(messages: Sequence[Message]) -> int:
    return sum(estimate_tokens(message.content) + _TOKENS_AROUND_A_MESSAGE for message in messages)
