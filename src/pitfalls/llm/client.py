"""One call to a model, with retries, a time-out and a budget. Model jobs and the reference agent call it."""

import random
import re
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from pitfalls.llm.budget import Budget
from pitfalls.llm.chat import (
    ContextOverflow,
    FatalModelError,
    Message,
    ModelError,
    Reply,
    Schema,
    Stopped,
    estimate_tokens,
    prompt_tokens,
    response_format,
)
from pitfalls.llm.failures import CallFailed, Failure, kind_of, one_line, retry_after
from pitfalls.llm.litellm_calls import Endpoint
from pitfalls.llm.model_facts import facts_of

FIRST_WAIT = 0.5  # seconds; it doubles with each failure
LONGEST_WAIT = 300.0
# A hundred waits for a rate limit last a night.
_TRIES = {Failure.RATE_LIMIT: 100, Failure.PASSING: 6, Failure.UNREACHABLE: 8, Failure.TIMEOUT: 5}
_ADVICE = {
    Failure.KEY: "the key was refused or is missing. Set the provider's variable, such as OPENAI_API_KEY",
    Failure.MODEL: "no such model. Name it as provider/model, such as openai/gpt-4o, and check any API base",
    Failure.CREDIT: "the account has no credit left",
    Failure.UNREACHABLE: "the server cannot be reached. Check the network and any API base",
}
_TRIES_IF_NEVER_REACHED = 3
# The parameters that a call can do without, and the words in which an error names each.
_OPTIONAL = {"temperature": "temperature", "response_format": r"response.?format|schema|structured|grammar"}


class ModelClient:
    """A model. One client may be shared by many threads.

    >>> ModelClient("openai/gpt-4o").complete([Message("user", "Say hello.")]).text
    'Hello!'
    """

    def __init__(
        self,
        model: str,
        *,
        api_base: str | None = None,
        timeout: float = 300.0,
        budget: Budget | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        """Setting `stop` ends every wait, and makes further calls raise `Stopped`."""
        self.model = model
        self.facts = facts_of(model)
        self.budget = budget or Budget()
        self._stop = stop or threading.Event()
        self._rejected: set[str] = set()  # the parameters that this model does not take
        self._accepted: set[str] = set()  # the parameters of calls that have succeeded
        if self.budget.limit is not None and self.facts.cost(1, 1) is None:
            raise FatalModelError(f"{model} has no known price, so a budget cannot be kept. Use --limit instead.")
        self._endpoint = Endpoint(model, api_base, timeout)

    def complete(
        self, messages: Sequence[Message], *, schema: Schema | None = None, temperature: float | None = None
    ) -> Reply:
        """The model's reply. A `schema` or `temperature` that the model rejects is left out from then on.

        Raises `FatalModelError` when no call can succeed, `ContextOverflow` or `ModelError` when this
        one cannot, and `Stopped` (or its kind `BudgetReached`) when the call was not made.
        """
        wanted: dict[str, Any] = {}
        if temperature is not None:
            wanted["temperature"] = temperature
        if schema:
            wanted["response_format"] = response_format(schema)
        dropped: set[str] = set()
        failures: Counter[Failure] = Counter()
        while True:
            left_out = dropped | self._rejected
            options = {name: value for name, value in wanted.items() if name not in left_out}
            outcome = self._attempt(messages, options)
            if isinstance(outcome, Reply):
                self._accepted |= {"messages", *options}
                self._rejected |= dropped
                names = ("schema" if name == "response_format" else name for name in wanted.keys() & left_out)
                return replace(outcome, left_out=frozenset(names))
            kind = kind_of(str(outcome), outcome.status)
            if culprit := self._culprit(kind, str(outcome), options):
                dropped.add(culprit)
                continue
            failures[kind] += 1
            self._raise_unless_passing(kind, failures[kind], one_line(str(outcome)))
            self._wait_after(outcome, failures[kind])

    def _wait_after(self, failure: CallFailed, count: int) -> None:
        seconds = retry_after(failure.retry_after)
        if seconds is None:
            seconds = min(FIRST_WAIT * 2 ** (count - 1), LONGEST_WAIT)
        self._stop.wait(seconds * random.uniform(1, 1.25))  # so that threads do not all come back at once

    def _attempt(self, messages: Sequence[Message], options: dict[str, Any]) -> Reply | CallFailed:
        """One call, within the budget."""
        most = 0.0
        if self.budget.limit is not None:
            options = {**options, "max_tokens": self.facts.longest_reply}
            # Twice the estimate covers tokenizers that spend a token on every digit.
            most = self.facts.cost(2 * prompt_tokens(messages), self.facts.longest_reply) or 0.0
        self.budget.reserve(most)
        cost: float | None = 0.0
        try:
            if self._stop.is_set():
                raise Stopped("Stopped.")
            reply = self._counted(self._endpoint.send(messages, options), messages)
            cost = reply.cost or 0.0
            return reply
        except CallFailed as error:
            if error.status == HTTPStatus.REQUEST_TIMEOUT:
                cost = None  # it may have been billed all the same
            return error
        finally:
            self.budget.settle(most, cost)

    def _counted(self, reply: Reply, messages: Sequence[Message]) -> Reply:
        """With estimates for what the provider did not count."""
        tokens_in = reply.tokens_in or prompt_tokens(messages)
        tokens_out = reply.tokens_out or estimate_tokens(reply.text)
        cost = reply.cost or self.facts.cost(tokens_in, tokens_out)
        return replace(reply, tokens_in=tokens_in, tokens_out=tokens_out, cost=cost)

    def _culprit(self, kind: Failure, message: str, options: dict[str, Any]) -> str | None:
        """The optional parameter to do without: the one that the error names, else any that never worked."""
        if kind not in (Failure.REJECTED, Failure.PASSING):
            return None
        for name in options:
            if re.search(_OPTIONAL[name], message, re.IGNORECASE):
                return name
        if kind is Failure.REJECTED:
            for name in reversed(options):
                if name not in self._accepted:
                    return name
        return None

    def _raise_unless_passing(self, kind: Failure, count: int, cause: str) -> None:
        """Returns only if another try is worth making, after `count` failures of this kind."""
        never_reached = kind is Failure.UNREACHABLE and not self._accepted and count >= _TRIES_IF_NEVER_REACHED
        if kind in (Failure.KEY, Failure.MODEL, Failure.CREDIT) or never_reached:
            raise FatalModelError(f"{self.model}: {_ADVICE[kind]}. ({cause})")
        if kind is Failure.OVERFLOW:
            raise ContextOverflow(cause)
        if count >= _TRIES.get(kind, 1):
            raise ModelError(cause if count == 1 else f"{cause} (tried {count} times)")
