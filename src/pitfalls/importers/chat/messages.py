"""Reading the chat messages of every dialect into one shape, for the formats of tool-calling agents.

OpenAI (chat and Responses), Anthropic, Bedrock, Gemini, LangChain, Inspect and OpenTelemetry differ
in their names for the same few things: text, thinking, a call and its result.
"""

import re
from typing import Any

from pitfalls.importers.chat import blocks
from pitfalls.importers.chat.accounting import holds_text
from pitfalls.importers.chat.content_text import joined, text_of
from pitfalls.importers.chat.utterances import UNKNOWN_ROLE, Call, Message, Result
from pitfalls.importers.files.json_values import (
    Object,
    as_name,
    as_object,
    as_objects,
    as_time,
    at,
    decoded,
    first,
    total,
)

__all__ = ["Call", "Message", "Result", "joined", "read_message", "read_messages", "read_usage", "text_of"]

_ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human", "request"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "agent", "gpt", "response", "tool-call"), "assistant"),
    **dict.fromkeys(("tool", "function", "ipython", "env", "environment", "observation", "tool-response"), "tool"),
}
_ROLES_OF_PAIRS = ("system", "user", "human", "assistant", "ai")  # LangChain also takes ["user", "Why?"]
_CONTENT_KEYS = ("content", "parts", "contents", "text", "value")
_THINKING_KEYS = ("reasoning_content", "reasoning", "thinking", "thinking_blocks")
_KEY_OF_CALLS = re.compile(r"(?:tool|function)_?(?:call|invocation|use|request)s?|actions?|calls", re.IGNORECASE)
_LISTS_OF_TOOLS = ("mcp_list_tools",)  # items that hold schemas, and nothing that was said
_TIME_KEYS = ("timestamp", "created_at", "createdAt", "created", "create_time")
_STOP_KEYS = ("finish_reason", "stop_reason", "done_reason")
_CUT_OFF = ("length", "max_tokens", "MAX_TOKENS")
_THINK_OPENS, _THINK_CLOSES = "<think>", "</think>"


def read_message(value: Any) -> Message | None:
    """None when `value` is no message, or has a role that we do not know."""
    role_name, body = _role_and_body(value)
    role = _role(role_name)
    has_content = any(key in body for key in (*_CONTENT_KEYS, "tool_calls", "function_call"))
    if role and has_content:
        return _read_body(role, body)
    if blocks.is_item(body):
        return blocks.read_content("tool" if blocks.is_result(body) else "assistant", body)
    return None


def read_messages(value: Any) -> list[Message]:
    """The messages in a list, which may be JSON in a string. Empty if there is none that we understand.

    Any other item with text in it becomes an empty message that says so, and marks the run as not wholly read.
    """
    items = decoded(value)
    if not isinstance(items, list):
        return []
    understood = [read_message(item) for item in items]
    if not any(understood):
        return []
    for item, message in zip(items, understood, strict=True):
        if message and message.role == "assistant" and not message.calls:
            message.unread += _calls_passed_over(item)
    messages = [message or unread_message(item) for item, message in zip(items, understood, strict=True)]
    return [message for message in messages if message]


def unread_message(item: Any) -> Message | None:
    """What stands in a conversation for an item that `read_message` does not understand. None if it has no text."""
    role_name, body = _role_and_body(item)
    has_content = bool(role_name and first(body, *_CONTENT_KEYS))
    if role_name in _LISTS_OF_TOOLS or not (has_content or holds_text(item)):
        return None
    if role_name and not _role(role_name):
        return Message(UNKNOWN_ROLE, unread=[f'messages of the unknown role "{role_name}"'])
    return Message(UNKNOWN_ROLE, unread=["messages of an unknown shape"])


def read_usage(usage: Any) -> tuple[int | None, int | None]:
    """Tokens in, cached ones included, and out. Anthropic counts cached tokens apart, and the others do not."""
    cached = (at(usage, "cache_read_input_tokens"), at(usage, "cache_creation_input_tokens"))
    tokens_in = total(at(usage, "prompt_tokens")) or total(at(usage, "input_tokens"), *cached)
    tokens_out = total(first(usage, "output_tokens", "completion_tokens"))
    return tokens_in, tokens_out


def _calls_passed_over(reply: Any) -> list[str]:
    """Words for each member of a reply whose name says that it holds calls, when none were read."""
    _, body = _role_and_body(reply)
    found = []
    for key, member in body.items():
        if member and isinstance(member, dict | list) and _KEY_OF_CALLS.fullmatch(key):
            found.append(f'replies with calls under "{key}"')
    return found


def _role_and_body(value: Any) -> tuple[str, Object]:
    """The role in the record's own word, and the object that holds the message's fields."""
    if isinstance(value, list) and len(value) == 2 and value[0] in _ROLES_OF_PAIRS:
        return value[0], {"content": value[1]}
    body = as_object(value)
    class_path = body.get("id")
    if isinstance(body.get("kwargs"), dict) and isinstance(class_path, list) and class_path:  # LangChain's dumps
        return as_name(body["kwargs"].get("role") or class_path[-1]), body["kwargs"]
    role_name = as_name(first(body, "role", "type", "from", "kind"))
    if "content" in as_object(body.get("data")):  # LangChain's messages_to_dict
        return role_name, body["data"]
    return role_name, body


def _role(role_name: str) -> str:
    """Our word for a role such as "human" or "AIMessageChunk". Empty for one that we do not know."""
    bare_name = role_name.lower().removeprefix("messagerole.").removesuffix("chunk").removesuffix("message")
    return _ROLES.get(bare_name, "")


def _read_body(role: str, body: Object) -> Message:
    content = first(body, *_CONTENT_KEYS)
    if role == "tool" and not any(map(blocks.is_result, as_objects(content))):
        without_own_id = {**body, "id": None}  # that is the message's, and not the call's
        message = Message(role, results=[blocks.read_result(without_own_id, content)])
    else:
        message = blocks.read_content(role, content)
    if role == "assistant":
        _add_listed_calls(message, body)
        _add_thinking(message, body)
    metadata = body.get("response_metadata")
    message.model = as_name(first(body, "model", "model_name") or first(metadata, "model_name", "model"))
    message.tokens_in, message.tokens_out = read_usage(first(body, "usage", "usage_metadata"))
    message.time = as_time(first(body, *_TIME_KEYS) or first(metadata, *_TIME_KEYS))
    message.cut_off = (first(body, *_STOP_KEYS) or first(metadata, *_STOP_KEYS)) in _CUT_OFF
    return message


def _add_listed_calls(message: Message, body: Object) -> None:
    """LangChain can hold one call three times: as a block, in its own list, and as the provider sent it."""
    as_sent = as_object(body.get("additional_kwargs"))
    listed = as_objects(body.get("tool_calls")) + as_objects(body.get("invalid_tool_calls"))
    listed = listed or as_objects(as_sent.get("tool_calls"))
    listed = listed or as_objects([body.get("function_call") or as_sent.get("function_call")])
    calls = [blocks.read_call(as_object(call.get("tool_call")) or call) for call in listed]
    listed_ids = {call.id for call in calls}
    if message.stretches:
        ids_in_blocks = {call.id for call in message.calls}
        message.stretches.append(Message("assistant", calls=[call for call in calls if call.id not in ids_in_blocks]))
    message.calls = [call for call in message.calls if call.id not in listed_ids] + calls


def _add_thinking(message: Message, body: Object) -> None:
    """Thinking can stand in a field beside the content, and open models think aloud in their text.

    The closing tag is missing when the reply was cut off, and the opening one when the chat template wrote it.
    """
    beside = first(body, *_THINKING_KEYS) or at(body, "additional_kwargs", "reasoning_content")
    message.thinking = message.thinking or text_of(beside)
    thought, closing_tag, rest = message.text.lstrip().partition(_THINK_CLOSES)
    only_closes = bool(closing_tag) and _THINK_OPENS not in thought
    if thought.startswith(_THINK_OPENS) or only_closes:
        message.thinking = joined(message.thinking, thought.removeprefix(_THINK_OPENS).strip())
        message.text = rest.strip()
