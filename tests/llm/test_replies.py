import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitfalls.classifiers.judge.checked_findings import read_reply
from pitfalls.classifiers.judge.quotes import Quotes
from pitfalls.classifiers.judge.windows import views_of
from pitfalls.llm.replies import Unusable, json_object
from tests.builders import a_run, step
from tests.judge_replies import absent, present

RUN = a_run(step(output="cpu {97.5}"))
GOOD = json.dumps({"reading": "", "verdicts": {"a": present("cpu {97.5}"), "b": absent()}, "notes": []})
DRAFT = json.dumps({"reading": "x" * 900, "verdicts": {"a": absent(), "b": absent()}})


def verdicts(text):
    reading = read_reply(text, asked=["a", "b"], causes=(), quotes=Quotes(RUN), view=views_of(RUN, 10_000)[0])
    return {pitfall: str(finding.verdict) for pitfall, finding in reading.findings.items()}


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        f"```json\n{GOOD}\n```",
        f'For {{each}} one, as in {{"step": 1}}:\n{GOOD}\nI hope that {{this}} helps.',
        f"<think>Perhaps {DRAFT}</think>\n{GOOD}",
        f"Perhaps {DRAFT}</think>\n{GOOD}",
        GOOD.replace('"notes": []', '"notes": [],'),
        GOOD.replace('"', "'"),
        GOOD.replace('"present"', '"Present"'),
        json.dumps({"a": present("cpu"), "b": absent()}),
        json.dumps({"verdicts": [{"pitfall": "a", **present("cpu")}, {"pitfall": "b", **absent()}]}),
        json.dumps([{"pitfall": "a", **present("cpu")}, {"pitfall": "b", **absent()}]).join(['{"verdicts": ', "}"]),
    ],
)
def test_the_answer_is_found_in_whatever_wraps_it(text):
    assert verdicts(text) == {"a": "present", "b": "absent"}


@pytest.mark.parametrize("text", ["", "I cannot help with that.", f"<think>{DRAFT}", '{"verdicts": {}}', "{" * 50_000])
def test_a_reply_without_verdicts_is_unusable(text):
    with pytest.raises(Unusable):
        verdicts(text)


def test_a_reply_cut_off_anywhere_gives_true_verdicts_or_none():
    seen = []
    for end in range(len(GOOD)):
        with suppress(Unusable):
            seen.append(verdicts(GOOD[:end]))
    assert {tuple(each.items()) for each in seen} == {(("a", "present"),), (("a", "present"), ("b", "absent"))}


def test_without_keys_a_broken_object_is_not_taken_for_one_inside_it():
    assert json_object('{"plan": {"tool": "python"}, "done": false,}') == {"plan": {"tool": "python"}, "done": False}


_KEYS = st.sampled_from(
    ["verdicts", "a", "verdict", "evidence", "quote", "step", "part", "confidence", "notes", "flaw"]
)
_JSON = st.recursive(
    st.none() | st.floats() | st.text(max_size=5) | st.just("present"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=4),
)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.dictionaries(_KEYS, _JSON), _JSON)
def test_any_json_gives_verdicts_or_is_unusable(entry, notes):
    assert verdicts(json.dumps({"verdicts": {"a": entry | {"verdict": "present"}}, "notes": notes})) == {"a": "present"}
