"""What error replies mean. They have the providers' shapes, and words of our own but for those that tell them apart."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pitfalls.llm.failures import Failure, failure_in


def error(message="Sorry.", **fields):
    return {"error": {"message": message, **fields}}


def quotas(*ids):
    violations = [{"quotaId": name} for name in ids]
    words = "You exceeded your current quota, please check your plan and billing details."
    return error(words, status="RESOURCE_EXHAUSTED", details=[{"violations": violations}, {"retryDelay": "7.5s"}])


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, error(type="insufficient_quota", code="project_spend_limit_exceeded"), Failure.CREDIT),
        (429, error(type="insufficient_quota", code="organization_usage_limit_exceeded"), Failure.CREDIT),
        (429, error(type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}), Failure.CREDIT),
        (429, error("This project is over its spending cap."), Failure.CREDIT),
        (400, error(code="billing_hard_limit_reached"), Failure.CREDIT),
        (400, error("Your credit balance is too low."), Failure.CREDIT),
        (400, error("You have reached your specified workspace API usage limits."), Failure.CREDIT),
        (403, error("Key limit exceeded."), Failure.CREDIT),
        (402, error("Mind the rate limit."), Failure.CREDIT),
        (402, error(metadata={"limit_source": "openrouter_in_flight_budget"}), Failure.RATE_LIMIT),
        (429, error(type="insufficient_quota"), Failure.QUOTA),
        (429, quotas("InputTokensPerModelPerMinute"), Failure.RATE_LIMIT),
        (429, quotas("RequestsPerMinute", "RequestsPerDay"), Failure.DAILY_LIMIT),
        (429, [quotas("RequestsPerDay")], Failure.DAILY_LIMIT),
        (429, error("Rate limit exceeded: free-models-per-day-high-balance"), Failure.DAILY_LIMIT),
        (429, error("Shorten the context length, or add a payment method."), Failure.RATE_LIMIT),
        (429, {"message": "Too many tokens, please wait."}, Failure.RATE_LIMIT),
        (429, "<html>Too Many Requests</html>", Failure.RATE_LIMIT),
        (429, error("Request too large for this tier.", code="rate_limit_exceeded"), Failure.OVERFLOW),
        (413, error(code="rate_limit_exceeded"), Failure.OVERFLOW),
        (400, error(type="exceed_context_size_error"), Failure.OVERFLOW),
        (400, error("Provider returned error", metadata={"raw": "prompt is too long"}), Failure.OVERFLOW),
        (500, error("Context size has been exceeded."), Failure.CROWDED),
        (503, error("Loading model"), Failure.BUSY),
        (529, error(type="overloaded_error"), Failure.BUSY),
        (400, error(status="FAILED_PRECONDITION"), Failure.BARRED),
        (403, error(code="unsupported_country_region_territory"), Failure.BARRED),
        (400, error(status="INVALID_ARGUMENT", details=[{"reason": "API_KEY_INVALID"}]), Failure.KEY),
        (404, {"error": "model 'x' not found"}, Failure.MODEL),
        (403, error("Your input was flagged.", metadata={"flagged_input": "insufficient funds"}), Failure.FLAGGED),
        (400, error(code="json_validate_failed", failed_generation="invalid api key"), Failure.OFF_SCHEMA),
        (400, error("Cannot parse 'rate limit hit, connection refused'"), Failure.REJECTED),
        (422, {"detail": [{"msg": "Not allowed", "input": {"message": "insufficient funds"}}]}, Failure.REJECTED),
    ],
)
def test_a_reply_is_read_by_code_then_status_then_words(status, body, kind):
    assert failure_in(body, status, {}).kind is kind


def test_a_daily_limit_that_says_when_it_ends_is_waited_for():
    failure = failure_in(error("Limit on tokens per day reached."), 429, {"retry-after": "420"})
    assert (failure.kind, failure.retry_after) == (Failure.RATE_LIMIT, 420)


def test_google_gives_its_wait_in_the_body():
    assert failure_in(quotas("RequestsPerMinute"), 429, {}).retry_after == 7.5


KEYS = st.sampled_from(["error", "message", "code", "details", "retryDelay"])
BODIES = st.recursive(
    st.none() | st.integers() | st.text(max_size=8) | st.sampled_from(["nan", "-1s", "1e999s"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(BODIES, st.integers(400, 599))
def test_any_body_gives_words_and_a_wait_that_ends(body, status):
    failure = failure_in(body, status, {})
    assert failure.words and failure.kind in Failure
    assert 0 <= (failure.retry_after or 0) <= 86_400
