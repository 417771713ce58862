"""One call to a model, with retries, a deadline and a budget. Model jobs and the reference agent call it."""

import random
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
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
from pitfalls.llm.cut_prompts import CutPrompt, is_undercounted, was_cut
from pitfalls.llm.failures import CallFailed, Failure
from pitfalls.llm.litellm_calls import Endpoint
from pitfalls.llm.model_facts import facts_of
from pitfalls.llm.redaction import one_line
from pitfalls.llm.traffic import Traffic

FIRST_WAIT = 0.5  # seconds; it doubles with each failure
LONGEST_WAIT = 300.0
GRACE = 5.0  # seconds that a call in flight gets after a stop, since it is paid for
_TICK = 0.1  # seconds
# The failures that may pass: how often a request is tried, and what the job says meanwhile.
_PASSING = {
    Failure.RATE_LIMIT: (100, "is at a rate limit"),  # a night's worth
    Failure.QUOTA: (9, "is out of quota, for this minute or for good"),  # two minutes
    Failure.BUSY: (10, "is busy"),  # four minutes
    Failure.CROWDED: (8, "has no room for so many calls, and gets fewer at a time"),
    Failure.UNREACHABLE: (8, "cannot be reached"),
    Failure.PASSING: (6, "failed"),
    Failure.TIMEOUT: (3, "timed out"),
    Failure.OFF_SCHEMA: (3, "did not keep to the schema"),
}
_HOPELESS = {
    Failure.KEY: "the key was refused or is missing. Set the provider's variable, such as OPENAI_API_KEY",
    Failure.MODEL: "no such model. Name it as provider/model, such as openai/gpt-4o, and check any API base",
    Failure.CREDIT: "the account has no credit left, or has reached its spending limit",
    Failure.DAILY_LIMIT: "the daily quota is used up. Run the same command when the provider's next day has begun",
    Failure.BARRED: "the provider does not serve this account or region",
}
_NEVER_REACHED = "the server cannot be reached. Check the network and any API base"
_TRIES_IF_NEVER_REACHED = 3
_FAILURES_ALIKE = 5  # requests that may fail in the same words before any has succeeded
_USUAL_REPLY = 1000  # tokens; what a lost reply is taken to have held, until one has arrived
# The parameters that a call can do without, and the words in which an error names each.
_OPTIONAL = {"temperature": "temperature", "response_format": r"response.?format|schema|structured|grammar"}


@dataclass(slots=True)
class _Tries:
    """What has gone wrong with one request so far."""

    answers_before: int  # the client's, when this stretch of failures began
    failures: Counter[Failure] = field(default_factory=Counter)
    dropped: set[str] = field(default_factory=set)  # the parameters that it now goes without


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
        context: int | None = None,
    ) -> None:
        """`timeout` is for a whole attempt, and `context` the tokens to ask of a server that lets its caller choose.

        Setting `stop` ends every wait, gives up the calls in flight after `GRACE`, and makes calls raise `Stopped`.
        """
        self.model = model
        self.facts = facts_of(model)
        self.budget = budget or Budget()
        self.traffic = Traffic()
        self.undercounts = False  # the server's token counts are too low to tell whether it cuts prompts
        self._timeout = timeout
        self._stop = stop or threading.Event()
        self._rejected: set[str] = set()  # the parameters that this model does not take
        self._accepted: set[str] = set()  # the parameters of calls that have succeeded
        self._last_reply = _USUAL_REPLY  # tokens
        self._longest_reply = self.facts.longest_reply  # tokens; some providers let thinking pass the cap
        self._causes: Counter[str] = Counter()  # of the requests that have failed for good
        self._has_unpriced_reply = False
        self._hopeless = ""  # why no call can succeed, once that is known
        if self.budget.limit is not None and self.facts.cost(1, 1) is None:
            raise FatalModelError(f"{model} has no known price, so a budget cannot be kept. Use --limit instead.")
        self._endpoint = Endpoint(model, api_base, timeout, context)

    @property
    def is_priced(self) -> bool:
        """Whether the budget knows what the calls cost: from litellm's table, or because every reply has said so."""
        is_listed = self.facts.cost(1, 1) is not None
        return is_listed or (self.traffic.answers > 0 and not self._has_unpriced_reply)

    def complete(
        self, messages: Sequence[Message], *, schema: Schema | None = None, temperature: float | None = None
    ) -> Reply:
        """The model's reply. It tells of a `schema` or `temperature` that the model had to be asked without.

        Raises `FatalModelError` when no call can succeed, `ContextOverflow` or `ModelError` when this
        one cannot, and `Stopped` (or its kind `BudgetReached`) when the call was not made or given up.
        """
        wanted: dict[str, Any] = {}
        if temperature is not None:
            wanted["temperature"] = temperature
        if schema:
            wanted["response_format"] = response_format(schema)
        unfit = self._endpoint.unfit(wanted)
        tries = _Tries(self.traffic.answers)
        while True:
            left_out = unfit | tries.dropped | self._rejected
            options = {name: value for name, value in wanted.items() if name not in left_out}
            try:
                reply = self._attempt(messages, options)
            except CallFailed as failure:
                self._prepare_retry(failure, options, tries)
            except CutPrompt as error:
                raise self._unless_all_fail_so(error) from None
            else:
                self._accepted.update(options)
                self._rejected |= tries.dropped - self._accepted
                names = ("schema" if name == "response_format" else name for name in wanted.keys() & left_out)
                return replace(reply, left_out=frozenset(names))

    def _attempt(self, messages: Sequence[Message], options: dict[str, Any]) -> Reply:
        """One call, when the server has room for it."""
        with self.traffic.slot():
            try:
                reply = self._paid_for(messages, options)
            except CallFailed as failure:
                if failure.kind is Failure.CROWDED:
                    self.traffic.narrow()
                raise
            if was_cut(reply.tokens_in, messages):
                raise CutPrompt(reply.tokens_in, messages)
            self.undercounts = self.undercounts or is_undercounted(reply.tokens_in, messages)
            self.traffic.count_answer()
            return reply

    def _paid_for(self, messages: Sequence[Message], options: dict[str, Any]) -> Reply:
        """One call, within the budget."""
        tokens = prompt_tokens(messages)
        most = 0.0
        if self.budget.limit is not None:
            options = {**options, "max_tokens": self.facts.longest_reply}
            # Twice the estimate covers tokenizers that spend a token on every digit.
            most = self.facts.cost(2 * tokens, self._longest_reply) or 0.0
        self.budget.reserve(most)
        cost = 0.0
        lost = False
        try:
            if self._hopeless:
                raise FatalModelError(self._hopeless)
            if self._stop.is_set():
                raise Stopped("Stopped.")
            reply = self._counted(self._in_time(partial(self._endpoint.send, messages, options)), tokens)
            cost = reply.cost or 0.0
            return reply
        except CallFailed as failure:
            lost = failure.maybe_billed
            if lost:
                cost = self.facts.cost(tokens, self._last_reply) or 0.0
            raise
        finally:
            self.budget.settle(most, cost, lost=lost)

    def _in_time(self, send: Callable[[], Reply]) -> Reply:
        """What `send` gives, unless the deadline or a stop comes first. HTTP's own time-out restarts with each byte."""
        call = _in_background(send)
        deadline = time.monotonic() + self._timeout
        while not wait([call], _TICK).done:
            if self._stop.is_set():
                deadline = min(deadline, time.monotonic() + GRACE)
            if time.monotonic() >= deadline:
                words = f"No whole reply came within {self._timeout:g} s."
                raise CallFailed(words, maybe_billed=True, known_kind=Failure.TIMEOUT)
        return call.result()

    def _counted(self, reply: Reply, estimated_in: int) -> Reply:
        """With estimates for what the provider did not count."""
        tokens_in = reply.tokens_in or estimated_in
        tokens_out = reply.tokens_out or estimate_tokens(reply.text)
        cost = reply.cost or self.facts.cost(tokens_in, tokens_out)
        self._has_unpriced_reply |= cost is None
        self._last_reply = tokens_out
        self._longest_reply = max(self._longest_reply, tokens_out)
        return replace(reply, tokens_in=tokens_in, tokens_out=tokens_out, cost=cost)

    def _prepare_retry(self, failure: CallFailed, options: dict[str, Any], tries: _Tries) -> None:
        """Drops a parameter or waits. It returns only if another try is worth making."""
        kind = failure.kind
        cause = one_line(failure.words)
        tries.failures[kind] += 1
        if advice := self._why_hopeless(failure, tries):
            raise self._fatal(f"{advice}. ({cause})")
        if self._stop.is_set():
            raise Stopped("Stopped.")
        if kind is Failure.OVERFLOW:
            raise ContextOverflow(cause)
        if kind is Failure.FLAGGED:
            raise ModelError(cause)
        count = tries.failures[kind]
        most_tries, state = _PASSING.get(kind, (1, ""))
        if culprit := self._culprit(failure, options, out_of_tries=count >= most_tries):
            tries.dropped.add(culprit)
            del tries.failures[kind]
            return
        if count >= most_tries:
            raise self._unless_all_fail_so(ModelError(cause if count == 1 else f"{cause} (tried {count} times)"))
        seconds = failure.retry_after
        if seconds is None:
            seconds = min(FIRST_WAIT * 2 ** (count - 1), LONGEST_WAIT)
        spread = random.uniform(0, min(seconds / 4, 15))  # so that threads do not all come back at once
        self.traffic.pause(seconds + spread, f"{self.model} {state}. ({cause})", self._stop)

    def _why_hopeless(self, failure: CallFailed, tries: _Tries) -> str:
        """What to tell the user if no call can succeed, and else nothing."""
        kind = failure.kind
        if kind is Failure.QUOTA:
            return "" if self._quota_may_return(failure, tries) else _HOPELESS[Failure.CREDIT]
        if kind is Failure.UNREACHABLE:
            most_tries = _PASSING[kind][0] if self.traffic.answers else _TRIES_IF_NEVER_REACHED
            return _NEVER_REACHED if tries.failures[kind] >= most_tries else ""
        return _HOPELESS.get(kind, "")

    def _quota_may_return(self, failure: CallFailed, tries: _Tries) -> bool:
        """A limit per minute lets some calls through, where an empty account lets none."""
        if self.traffic.answers > tries.answers_before:
            tries.answers_before = self.traffic.answers
            tries.failures[Failure.QUOTA] = 1
        if tries.failures[Failure.QUOTA] >= _PASSING[Failure.QUOTA][0]:
            return False
        is_alibaba = self._endpoint.provider == "dashscope" or re.search("(?i)allocated quota|aliyun", failure.words)
        return bool(is_alibaba or failure.retry_after is not None or self.traffic.answers or self.traffic.in_flight)

    def _culprit(self, failure: CallFailed, options: dict[str, Any], *, out_of_tries: bool) -> str | None:
        """The optional parameter to do without: the one that the error names, else any that never worked."""
        if failure.kind is Failure.OFF_SCHEMA and "response_format" in options:
            self._accepted.add("response_format")  # so only this request goes without it
            return "response_format" if out_of_tries else None
        if failure.kind not in (Failure.REJECTED, Failure.PASSING):
            return None
        for name in options:
            if re.search(_OPTIONAL[name], failure.words, re.IGNORECASE):
                return name
        if failure.kind is Failure.REJECTED:
            for name in reversed(options):
                if name not in self._accepted:
                    return name
        return None

    def _unless_all_fail_so(self, error: ModelError) -> ModelError:
        """A request's last error; or a fatal one, if the first requests have all ended in the same."""
        wording = re.sub(r"\S*\d\S*", "", str(error))  # without counts and request ids
        self._causes[wording] += 1
        if self.traffic.answers or self._causes[wording] < _FAILURES_ALIKE:
            return error
        with self.traffic.drained():  # a refusal comes sooner than a reply
            if self.traffic.answers:
                return error
            return self._fatal(f"the first requests all failed alike, so the rest were not sent. ({error})")

    def _fatal(self, why: str) -> FatalModelError:
        """The error that ends the job. No thread makes another call after it."""
        self._hopeless = self._hopeless or f"{self.model}: {why}"
        return FatalModelError(self._hopeless)


def _in_background(send: Callable[[], Reply]) -> Future[Reply]:
    """In a daemon thread, unlike an executor's, so that a call which was given up cannot keep the program alive."""
    call: Future[Reply] = Future()

    def run() -> None:
        try:
            call.set_result(send())
        except Exception as error:
            call.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return call
