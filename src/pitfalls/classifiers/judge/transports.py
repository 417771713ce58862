"""The two ways to a model: straight to a server that speaks OpenAI's protocol, or through litellm.

litellm knows each provider's ways, and takes seconds to load and more time for a call than all else that is done for a
run. A server that the user names needs none of that knowledge, and is the one kind that can answer faster than litellm
can ask.
"""

import json
import os
import re
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from pitfalls.classifiers.judge.chat import Message, Reply, encodable
from pitfalls.classifiers.judge.failures import CallFailed
from pitfalls.classifiers.judge.models import facts_of, load_litellm
from pitfalls.classifiers.judge.protocol import error_words, reply_in, wire_messages

# One attempt, given the messages and further parameters. Tokens and cost are filled in only where the provider counts.
Transport = Callable[[Sequence[Message], Mapping[str, Any]], Reply]

_NO_KEY = "none"  # local servers want no key, but some insist on the header
_LITELLMS_SETTINGS = (
    *("SSL_VERIFY", "SSL_CERTIFICATE", "SSL_SECURITY_LEVEL", "SSL_ECDH_CURVE"),
    *("OPENAI_ORGANIZATION", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS"),
)
_LITELLMS_ROUTES = ("responses/", "chat_completions/")
_THINKING = re.compile(r"\A<(think|thinking)>.*?</\1>", re.DOTALL)


def transport_to(model: str, api_base: str | None, timeout: float) -> Transport:
    facts = facts_of(model)
    prefix, slash, _ = model.partition("/")
    provider = prefix if slash and (prefix == "openai" or prefix in load_litellm().provider_list) else facts.provider
    address = api_base or os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_BASE")
    fixed: dict[str, Any] = {"model": model, "timeout": timeout} | ({"api_base": api_base} if api_base else {})
    if address and provider in ("", "openai"):
        name, key = model.removeprefix("openai/"), os.environ.get("OPENAI_API_KEY") or _NO_KEY
        is_rewritten = (facts.provider == "openai" and not facts.plain_chat) or name.startswith(_LITELLMS_ROUTES)
        if not is_rewritten and not any(map(os.environ.get, _LITELLMS_SETTINGS)):
            return _Direct(model, address, key, timeout)
        # Without the provider's name, each call holds the address against every known one.
        provider, fixed = "openai", fixed | {"model": f"openai/{name}", "custom_llm_provider": "openai", "api_key": key}
    return partial(_through_litellm, fixed, "claude" in model and provider != "openai")


def _through_litellm(
    fixed: Mapping[str, Any], asks_for_caching: bool, messages: Sequence[Message], options: Mapping[str, Any]
) -> Reply:
    wire = wire_messages(messages)
    if asks_for_caching and messages[0].role == "system":  # other providers cache a repeated prefix unasked
        wire[0]["content"] = [{"type": "text", "text": messages[0].content, "cache_control": {"type": "ephemeral"}}]
    try:
        response = load_litellm().completion(messages=wire, max_retries=0, drop_params=True, **fixed, **options)
        choice, usage = response.choices[0], getattr(response, "usage", None)
    except Exception as error:  # litellm lets each provider's own exceptions through
        headers = getattr(error, "litellm_response_headers", None) or {}
        raise CallFailed(str(error), getattr(error, "status_code", None), headers.get("retry-after", "")) from error
    tokens_in = getattr(usage, "prompt_tokens", 0)
    return Reply(
        text=choice.message.content or "",
        cut_off=choice.finish_reason == "length",
        tokens_in=tokens_in,
        tokens_out=getattr(usage, "completion_tokens", 0),
        cost=response._hidden_params.get("response_cost") if tokens_in else None,
    )


class _Direct:
    def __init__(self, model: str, address: str, key: str, timeout: float) -> None:
        import httpx

        self._model, self._address, self._key = model, address, key
        self._http = httpx.Client(timeout=timeout, follow_redirects=True, limits=httpx.Limits(max_connections=None))
        weakref.finalize(self, self._http.close)

    def __call__(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Reply:
        response = self._post([replace(message, content=encodable(message.content)) for message in messages], options)
        try:
            body = json.loads(response.content, strict=False)
            error = body.get("error")
            if response.is_success and not error:
                return self._billed(reply_in(body), body.get("usage") or {}, response.headers)
        except (ValueError, LookupError, ArithmeticError, TypeError, AttributeError, RecursionError):
            error = None
        # The code tells what the words may not, as with insufficient_quota.
        code = f" ({error['code']})" if isinstance(error, dict) and error.get("code") else ""
        words = error_words(error) + code if error else f"Status {response.status_code}: {response.text[:2000]}"
        raise CallFailed(words, response.status_code, response.headers.get("retry-after", ""))

    def _post(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Any:
        import httpx

        body = {"model": self._model.removeprefix("openai/"), "messages": wire_messages(messages), **options}
        headers = {"Authorization": f"Bearer {self._key.strip()}", "Content-Type": "application/json"}
        try:
            base = httpx.URL(self._address)
            url = base.copy_with(path=f"{base.path.rstrip('/')}/chat/completions")
            return self._http.post(url, content=msgspec.json.encode(body), headers=headers)
        except httpx.TimeoutException as error:
            raise CallFailed("Request timed out.", 408) from error
        except (httpx.LocalProtocolError, UnicodeEncodeError):  # their words would show the key
            raise CallFailed("OPENAI_API_KEY holds a character that no key has.", 401) from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise CallFailed(f"Connection error: {error}") from error

    def _billed(self, reply: Reply, usage: Mapping[str, Any], headers: Mapping[str, str]) -> Reply:
        tokens_in, tokens_out = (int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
        cached = int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
        listed = facts_of(self._model).cost(tokens_in, tokens_out, cached) if tokens_in else None
        cost = float(headers.get("x-litellm-response-cost") or 0) or listed  # a gateway's own figure
        return replace(reply, text=_THINKING.sub("", reply.text), tokens_in=tokens_in, tokens_out=tokens_out, cost=cost)
