"""What a failed call means: by its error code, else by its status, and by its words last. For the client and batches.

Words come last because an error can repeat the model's text, and with it any line of a run's logs.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum, auto


class Failure(Enum):
    RATE_LIMIT = auto()
    QUOTA = auto()  # OpenAI's word for an empty account, and Alibaba's for its limit on tokens a minute
    BUSY = auto()  # the server is overloaded, or still loads its model
    CROWDED = auto()  # the calls in flight have together filled the server's context
    TIMEOUT = auto()
    UNREACHABLE = auto()
    PASSING = auto()  # anything else, which may well not happen again
    OFF_SCHEMA = auto()  # the schema was accepted, and this one reply did not keep to it
    OVERFLOW = auto()  # the request is longer than the context
    FLAGGED = auto()  # a content filter refused this text
    REJECTED = auto()  # something in this request
    KEY = auto()
    MODEL = auto()
    CREDIT = auto()
    DAILY_LIMIT = auto()
    BARRED = auto()  # the account or its region may not use the service


@dataclass(eq=False)
class CallFailed(Exception):
    """One attempt's failure."""

    words: str  # the provider's own, which may hold a key
    status: int | None = None
    codes: tuple[str, ...] = ()  # such as insufficient_quota
    retry_after: float | None = None  # the seconds that the provider asks us to wait
    maybe_billed: bool = False  # the model may have written a reply that never arrived whole
    known_kind: Failure | None = None  # where no provider spoke, and the connection itself tells

    @property
    def kind(self) -> Failure:
        return self.known_kind or _kind_by_code(self.codes) or self._kind_by_status()

    def _kind_by_status(self) -> Failure:
        usual, others = _BY_STATUS.get(self.status or 0, _ANY_OTHER_STATUS)
        text = self.words[:2000].lower()
        if usual is Failure.RATE_LIMIT:
            if "request too large" in text:  # for a whole minute's allowance, so no wait helps
                return Failure.OVERFLOW
            if self.retry_after is not None:  # whatever limit it names, the provider has said when it ends
                return usual
        for kind in others:
            if re.search(_WORDS[kind], text, re.DOTALL):
                return kind
        return usual


# The first that fits counts: a reply can name a daily limit and one per minute, or a spending cap and a quota.
_CODES = {
    Failure.CREDIT: r"credit_balance|(spend|usage|hard)_limit|billing_(error|not_active)|"
    r"openrouter_(credits|key_limit)|exceeded_current_quota|arrearage|blocked_api_access",
    Failure.DAILY_LIMIT: r"perday",
    Failure.RATE_LIMIT: r"perminute|in_flight_budget|throttling",
    Failure.QUOTA: r"insufficient_quota",
    Failure.BARRED: r"failed_precondition|unsupported_country|service_disabled|account_deactivated",
    Failure.KEY: r"invalid_api_key|api_key_invalid|authentication_error",
    Failure.MODEL: r"model_not_found|model_decommissioned|deploymentnotfound",
    Failure.OVERFLOW: r"context_length_exceeded|exceed_context_size|string_above_max_length",
    Failure.OFF_SCHEMA: r"json_validate_failed|tool_use_failed|output_parse_failed",
    Failure.FLAGGED: r"content_(filter|policy)|invalid_prompt|data_?inspection_?failed",
    Failure.BUSY: r"overloaded_error",
}
_WORDS = {
    Failure.CREDIT: r"credit balance|insufficient (credit|balance|funds)|spend(ing)? (cap|limit)|api usage limits|"
    r"credits (are|have been) (depleted|exhausted)|key limit exceeded|budget has been exceeded",
    Failure.DAILY_LIMIT: r"per.?day|daily (\w+ )?(limit|quota)",
    Failure.QUOTA: r"insufficient_quota|exceeded your current quota(?!.*(retry|per.?minute))",
    Failure.KEY: r"(incorrect|invalid|missing|no) (\w+ )?(x-)?api[ _-]?key|api[ _-]?key (not valid|.{0,40}must be set)|"
    r"missing credentials|unable to locate credentials",
    Failure.MODEL: r"provider not provided|model_not_found|(unknown|invalid|no such) model|not a valid model|"
    r"model\b.{0,80}(does not exist|not found)",
    Failure.CROWDED: r"context size has been exceeded|failed to find free space in the kv cache",
    Failure.OVERFLOW: r"context[ _]?(length|window|size|limit)|(prompt|input) is too long|request too large|"
    r"string too long|current length is.{0,40}limit|maximum (model|prompt) length|exceeds the maximum number of tokens",
    Failure.FLAGGED: r"was flagged|content.?(policy|filter)",
    Failure.BARRED: r"(location|region|territory) (is )?not supported|organization has been (disabled|restricted)",
    Failure.UNREACHABLE: r"connection (error|refused)|name or service not known|cannot connect|invalid port",
    Failure.BUSY: r"loading model",
    Failure.RATE_LIMIT: r"rate[ _-]?limit",
}
_BAD_REQUEST = (
    Failure.REJECTED,
    (Failure.CREDIT, Failure.KEY, Failure.MODEL, Failure.OVERFLOW, Failure.FLAGGED, Failure.BARRED),
)
# What a status usually means, and the only other kinds that its words can make of it.
_BY_STATUS: dict[int, tuple[Failure, tuple[Failure, ...]]] = {
    400: _BAD_REQUEST,
    401: (Failure.KEY, (Failure.CREDIT,)),
    402: (Failure.CREDIT, ()),
    403: (Failure.KEY, (Failure.CREDIT, Failure.FLAGGED, Failure.BARRED)),
    404: (Failure.MODEL, ()),
    405: (Failure.MODEL, ()),
    408: (Failure.TIMEOUT, ()),
    413: (Failure.OVERFLOW, ()),
    422: _BAD_REQUEST,
    429: (Failure.RATE_LIMIT, (Failure.CREDIT, Failure.DAILY_LIMIT, Failure.QUOTA)),
    529: (Failure.BUSY, ()),
}
_ANY_OTHER_STATUS = (Failure.PASSING, tuple(_WORDS))  # gateways pass anything on as a 500

_CODE_KEYS = ("code", "type", "status", "error_code", "error_type", "reason", "limit_source", "quotaId")
_WORD_KEYS = ("message", "Message", "msg", "error", "detail", "raw")  # OpenRouter has its upstream's error in raw
_ECHO_KEYS = ("input", "failed_generation", "flagged_input")  # these repeat the request or the model's text
_CODE = re.compile(r"[\w.-]{1,100}")
_DEEPEST = 8  # levels of an error's JSON
_GATEWAY_TIMEOUTS = (504, 524)  # the model behind the gateway may have gone on writing
_LONGEST_RETRY_AFTER = 86_400.0  # seconds


def failure_in(body: object, status: int | None, headers: Mapping[str, str]) -> CallFailed:
    """The failure that a provider's error reply tells of. `body` is its JSON, or its text if it is none."""
    fields = list(_text_fields({"error": body}))
    said = [text for key, text in fields if key in _WORD_KEYS]
    codes = [text for key, text in fields if key in _CODE_KEYS and _CODE.fullmatch(text)]
    delays = [text.removesuffix("s") for key, text in fields if key == "retryDelay"]  # Google's Retry-After
    words = " ".join(dict.fromkeys(said or codes)).strip() or f"No cause was given (status {status or 'unknown'})."
    wait = _seconds_until(headers.get("retry-after") or "".join(delays[:1]))
    return CallFailed(words, status, tuple(codes), wait, maybe_billed=status in _GATEWAY_TIMEOUTS)


def _text_fields(value: object, key: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Every string in some JSON, with its key. Each provider nests them in its own way."""
    if depth > _DEEPEST or key in _ECHO_KEYS:
        return
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for item in value:
            yield from _text_fields(item, key, depth + 1)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _text_fields(item, name, depth + 1)


def _kind_by_code(codes: tuple[str, ...]) -> Failure | None:
    text = " ".join(codes).lower()
    for kind, pattern in _CODES.items():
        if re.search(pattern, text):
            return kind
    return None


def _seconds_until(retry_after: str) -> float | None:
    """A Retry-After header holds seconds or a date."""
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError):
            return None
    return min(seconds, _LONGEST_RETRY_AFTER) if seconds >= 0 else None
