"""Requests and responses as files, in the JSON Lines of OpenAI's Batch API. `ModelJob` writes and reads them."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pitfalls.llm.asking import Request
from pitfalls.llm.chat import ModelError, Reply, response_format
from pitfalls.llm.failures import Failure, failure_in
from pitfalls.llm.model_facts import facts_of
from pitfalls.llm.redaction import one_line
from pitfalls.taxonomy.errors import UnreadableFile

# What reading JSON raises when it is none, or not of the expected shape.
_WRONG_SHAPE = (ValueError, LookupError, ArithmeticError, TypeError, AttributeError, RecursionError)
_CUT_OFF = ("length", "max_tokens", "model_length")  # providers' names for a reply that ran into its limit


def goes_without_temperature(request: Request) -> bool:
    """A batch cannot try again without the temperature, so it goes only to models known to take one."""
    facts = facts_of(request.model)
    return request.temperature is not None and (facts.reasons or not facts.provider)


def request_line(request: Request) -> str:
    body: dict[str, Any] = {
        "model": request.model.removeprefix("openai/"),
        "messages": [{"role": message.role, "content": message.content} for message in request.messages],
        "response_format": response_format(request.schema),
    }
    if request.temperature is not None and not goes_without_temperature(request):
        body["temperature"] = request.temperature
    return json.dumps({"custom_id": request.id, "method": "POST", "url": "/v1/chat/completions", "body": body}) + "\n"


@dataclass(frozen=True, slots=True)
class Responses:
    by_request: dict[str, list[Reply | ModelError]]  # a request can have been answered more than once
    bad_lines: list[int]  # the numbers of the lines that are no response


def read_responses(text: str) -> Responses:
    """The lines may be in any order. One that is no response is counted, and stops nothing."""
    by_request: defaultdict[str, list[Reply | ModelError]] = defaultdict(list)
    bad_lines = []
    for number, line in enumerate(_lines(text), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line.rstrip().removesuffix(","), strict=False)
            if "body" in record and "method" in record:
                raise UnreadableFile("this is a file of requests. Give the file that holds the responses to them.")
            outcome = _outcome(record)
            by_request[record["custom_id"]].append(outcome)
        except _WRONG_SHAPE:
            bad_lines.append(number)
    if not by_request:
        raise UnreadableFile('no line is a batch response, a JSON object with "custom_id" and "response".')
    return Responses(dict(by_request), bad_lines)


def _lines(text: str) -> list[str]:
    """Some tools give the responses as one JSON array."""
    if text.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return [json.dumps(record) for record in json.loads(text)]
    return text.split("\n")


def _outcome(record: dict[str, Any]) -> Reply | ModelError:
    response = record.get("response") or {}
    body = response.get("body") or {}
    status = int(response.get("status_code") or 200)
    error = record.get("error") or body.get("error")
    if error or status != 200:
        return _model_error(error or f"Status {status}")
    return _reply_in(body)


def _model_error(error: object) -> ModelError:
    failure = failure_in(error, None, {})
    cause = one_line(failure.words)
    if failure.kind is Failure.OVERFLOW:
        cause += " Write the requests again with a smaller --context."
    return ModelError(cause)


def _reply_in(body: dict[str, Any]) -> Reply:
    choice = body["choices"][0]
    message = choice["message"]
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(block.get("text", "") for block in content)
    text = content if isinstance(content, str) else json.dumps(content)
    finish_reason = str(choice.get("finish_reason")).lower()
    usage = body.get("usage")
    counted = usage.get("prompt_tokens") if isinstance(usage, dict) else None
    return Reply(text=text, cut_off=finish_reason in _CUT_OFF, tokens_in=counted if isinstance(counted, int) else 0)
