"""A model's prices and limits, from the table that ships with litellm. Estimates and budgets rest on them."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec

_LONGEST_REPLY = 8_192  # tokens
_LONGEST_REPLY_WITH_THINKING = 32_768
# Open models that think, under the names that local servers give them. The table has few of those.
_THINKS = re.compile(r"qwq|qwen-?3|deepseek-r1|gpt-oss|magistral|thinking|reason", re.IGNORECASE)


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelFacts:
    provider: str = ""  # empty when the table does not have the model
    context: int | None = None  # tokens of input
    reasons: bool = False  # it thinks before it answers
    longest_reply: int = _LONGEST_REPLY  # tokens; what a budget reserves, and caps a reply at
    price_in: float | None = None  # US dollars a token
    price_out: float | None = None

    def cost(self, tokens_in: int, tokens_out: int) -> float | None:
        """US dollars at list price, or None when the price is not known."""
        if self.price_in is None or self.price_out is None:
            return None
        return tokens_in * self.price_in + tokens_out * self.price_out


@cache
def facts_of(model: str) -> ModelFacts:
    """Looks the name up as it is, and then without its provider."""
    bare_name = model.partition("/")[2]
    entry = _table().get(model) or _table().get(bare_name) or {}
    reasons = bool(entry.get("supports_reasoning") if entry else _THINKS.search(model))
    wanted = _LONGEST_REPLY_WITH_THINKING if reasons else _LONGEST_REPLY
    return ModelFacts(
        provider=entry.get("litellm_provider", ""),
        context=entry.get("max_input_tokens"),
        reasons=reasons,
        longest_reply=min(wanted, entry.get("max_output_tokens") or wanted),
        price_in=entry.get("input_cost_per_token"),
        price_out=entry.get("output_cost_per_token"),
    )


def is_listed(model: str) -> bool:
    """Whether the name is a chat model of the table, alone or behind its own provider's name."""
    provider, _, name = model.partition("/")
    behind = _table().get(name, {})
    entry = behind if behind.get("litellm_provider") == provider else _table().get(model, {})
    return entry.get("mode") in ("chat", "responses")


@cache
def _table() -> dict[str, dict[str, Any]]:
    """litellm's bundled prices, read as a file: that is instant, and its own look-ups call some providers."""
    spec = find_spec("litellm")
    assert spec and spec.origin
    path = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    return msgspec.json.decode(path.read_bytes(), type=dict[str, dict[str, Any]])
