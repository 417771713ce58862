"""One attempt at a model call, through litellm. `ModelClient` adds the retries and the budget."""

import gc
import json
import logging
import os
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any
from urllib.parse import parse_qsl

from pitfalls.llm.chat import Message, Reply, encodable, prompt_tokens
from pitfalls.llm.failures import CallFailed, Failure, failure_in
from pitfalls.llm.model_facts import facts_of

_NO_KEY = "none"  # local servers want no key, but litellm insists on one
_OLLAMA = ("ollama", "ollama_chat")
_ROOM_FOR_A_REPLY = 8192  # tokens
_loading = threading.Lock()


@cache
def load_litellm() -> Any:
    """litellm, set not to fetch tables, read .env files or print banners. Importing it takes seconds."""
    with _loading:
        os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
        os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
        os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
        warnings.filterwarnings("ignore", category=UserWarning, module="pydantic")  # about litellm's own types
        import litellm

        litellm.suppress_debug_info = True
        litellm.disable_hf_tokenizer_download = True
        logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
        gc.freeze()  # or every full collection walks through the million objects that it has just made
        return litellm


class Endpoint:
    """A model, and the address at which it is asked."""

    def __init__(self, model: str, api_base: str | None, timeout: float, context: int | None) -> None:
        load_litellm()  # now, so that it takes nothing from the first call's time
        self._context = context
        self._context_needed = 0  # by the longest request so far
        self._facts = facts_of(model)
        self._arguments: dict[str, Any] = {"model": model, "timeout": timeout, "max_retries": 0, "drop_params": True}
        if api_base:
            self._arguments["api_base"] = api_base
        provider = _provider_of(model)
        address = api_base or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE")
        if address and provider in ("", "openai"):
            # A server that the user names is taken to speak OpenAI's protocol, whatever its model is called.
            provider = "openai"
            self._arguments["model"] = "openai/" + model.removeprefix("openai/")
            self._arguments["custom_llm_provider"] = provider
            self._arguments["api_key"] = os.environ.get("OPENAI_API_KEY", "").strip() or _NO_KEY
            if "?" in address:
                self._arguments["client"] = _client_with_query(address, self._arguments["api_key"])
        self.provider = provider
        # Other providers cache a repeated prefix unasked.
        self._asks_for_caching = "claude" in model and provider != "openai"

    def unfit(self, options: Mapping[str, Any]) -> set[str]:
        """The options that are not for this model: it does worse with them, or litellm would drop them unsaid."""
        # At temperature 0 a model that thinks is apt to go round in circles, as Google and Qwen warn.
        names = {"temperature"} if self._facts.reasons else set()
        try:
            plain = self._translated()
            return names | {name for name, value in options.items() if self._translated(**{name: value}) == plain}
        except Exception:  # such as for an unknown provider; the call itself fails alike, and is explained
            return names

    def _translated(self, **options: Any) -> object:
        """The parameters that the provider gets for these options."""
        model = self._arguments["model"].removeprefix(f"{self.provider}/")
        return load_litellm().get_optional_params(model, custom_llm_provider=self.provider, drop_params=True, **options)

    def send(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Reply:
        """The reply, with tokens and cost only where the provider counts them. Raises `CallFailed`."""
        key = self._arguments.get("api_key", _NO_KEY)
        if not (key.isascii() and key.isprintable()):  # the HTTP library's own complaint would show the key
            raise CallFailed("OPENAI_API_KEY holds a character that no key has.", 401)
        if self.provider in _OLLAMA:
            options = {**options, "num_ctx": self._context or self._context_for(messages)}
        try:
            response = load_litellm().completion(messages=self._as_sent(messages), **self._arguments, **options)
            return self._reply_in(response)
        except Exception as error:  # litellm lets each provider's own exceptions through
            raise _failure(error) from error

    def _context_for(self, messages: Sequence[Message]) -> int:
        """A power of two that never shrinks, since Ollama loads the model anew for each change."""
        tokens = prompt_tokens(messages) * 5 // 4 + _ROOM_FOR_A_REPLY
        self._context_needed = max(self._context_needed, 1 << tokens.bit_length())
        return self._context_needed

    def _as_sent(self, messages: Sequence[Message]) -> list[dict[str, Any]]:
        sent: list[dict[str, Any]] = [
            {"role": message.role, "content": encodable(message.content)} for message in messages
        ]
        first = sent[0]
        if self._asks_for_caching and first["role"] == "system":
            first["content"] = [{"type": "text", "text": first["content"], "cache_control": {"type": "ephemeral"}}]
        return sent

    def _reply_in(self, response: Any) -> Reply:
        choice = response.choices[0]
        usage = getattr(response, "usage", None)
        tokens_in = getattr(usage, "prompt_tokens", 0)
        tokens_out = getattr(usage, "completion_tokens", 0)
        cost = None
        if tokens_in:
            cost = response._hidden_params.get("response_cost")
            # xAI counts thinking in the total alone. litellm bills that as output, but only if it knows the provider.
            all_out = getattr(usage, "total_tokens", 0) - tokens_in
            if all_out > tokens_out:
                tokens_out = all_out
                cost = max(cost or 0.0, self._facts.cost(tokens_in, tokens_out) or 0.0)
        return Reply(
            text=choice.message.content or "",
            cut_off=choice.finish_reason == "length",
            tokens_in=tokens_in,
            tokens_out=tokens_out,
            cost=cost,
        )


def _provider_of(model: str) -> str:
    """The provider that the name begins with, or else the one in litellm's table. Empty when there is neither."""
    prefix, slash, _ = model.partition("/")
    if slash and prefix in load_litellm().provider_list:
        return prefix
    return facts_of(model).provider


def _client_with_query(address: str, key: str) -> object:
    """For an address that ends in a query, such as ?api-version=1. Left to itself, litellm puts the path after it."""
    import openai

    base, _, query = address.partition("?")
    return openai.OpenAI(base_url=base, api_key=key, default_query=dict(parse_qsl(query)), max_retries=0)


def _failure(error: Exception) -> CallFailed:
    """What happened on the wire. litellm's own status is a guess from the words, so it counts only failing that."""
    import httpx

    for cause in reversed(list(_chain(error))):
        if isinstance(cause, httpx.HTTPStatusError):
            response = cause.response
            return failure_in(_json_or_text(response.text), response.status_code, response.headers)
        if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError | httpx.UnsupportedProtocol):
            return CallFailed(str(cause) or str(error), known_kind=Failure.UNREACHABLE)
        if isinstance(cause, httpx.TimeoutException):
            return CallFailed("No reply came in time.", maybe_billed=True, known_kind=Failure.TIMEOUT)
        if isinstance(cause, httpx.RemoteProtocolError | httpx.ReadError | httpx.DecodingError | json.JSONDecodeError):
            return CallFailed(
                f"The reply broke off, or is no JSON: {cause}", maybe_billed=True, known_kind=Failure.PASSING
            )
    return CallFailed(str(error), getattr(error, "status_code", None))


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """An error, and those that it wraps."""
    seen = set()
    while error and id(error) not in seen:  # litellm raises some errors from themselves
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _json_or_text(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
