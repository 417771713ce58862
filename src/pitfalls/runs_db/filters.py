"""Which runs a query is about. Commands and pages make `Filters`; queries apply them."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from pitfalls.runs_db.grouping import tag_path
from pitfalls.runs_db.labels.decisive_steps import decisive_steps_sql
from pitfalls.runs_db.runs.graded_scores import AWAITING
from pitfalls.runs_db.word_search import column_to_search, phrase_patterns, words_sought

OUTCOMES = ("right", "partial", "wrong", "unscored")
UNLABELLED = "unlabelled"
NO_CAUSE = "none"  # as `decisive`: the run was read, and no pitfall decided it

_FILTERED_COLUMNS = (
    "model",
    "domain",
    "config",
    "task",
    "difficulty",
    "fault",
    "outcome",
    "case_key",
    "run_id",
)
# The texts in which a phrase is sought: what `words_row` takes its words from.
_RUN_TEXTS = (
    *("run_id", "source", "case_id", "question", "conclusion", "ending_note"),
    *(
        f"({column} ->> '$.faults[*].{key}')::VARCHAR"
        for column in ("answer", "truth")
        for key in ("component", "reason")
    ),
)
_STEP_TEXTS = (
    *("user_text", "analysis", "instruction", "tool", "code", "output", "summary"),
    "CASE WHEN errors <> '[]' THEN array_to_string((errors ->> '$[*].code') || (errors ->> '$[*].text'), chr(0)) END",
)


class Condition(NamedTuple):
    """A piece of a WHERE clause."""

    sql: str
    parameters: dict[str, Any]  # the values of its $names


@dataclass(frozen=True, slots=True, kw_only=True)
class Filters:
    """A run must meet every field that is set, and any one of a field's values."""

    model: tuple[str, ...] = ()
    domain: tuple[str, ...] = ()
    config: tuple[str, ...] = ()
    task: tuple[str, ...] = ()
    difficulty: tuple[str, ...] = ()
    fault: tuple[str, ...] = ()  # the true reason
    outcome: tuple[str, ...] = ()  # of OUTCOMES
    case_id: tuple[str, ...] = ()
    case_key: tuple[str, ...] = ()  # see RunRow
    run_id: tuple[str, ...] = ()
    tags: tuple[tuple[str, str], ...] = ()  # (key, value); a run without the tag has the empty value
    since: datetime | None = None  # in UTC, like the next; a run that does not say when it started meets neither
    until: datetime | None = None
    pitfall: str = ""  # the id of the pitfall that the next two fields are about
    verdict: str = "present"  # the effective one for `pitfall`, or UNLABELLED
    in_rate: bool = False  # only where that verdict enters the rate
    decisive: str = ""  # the id of the pitfall that was at work in the run's decisive step, or NO_CAUSE
    awaiting: str = ""  # a key of AWAITING: truth, or a grade
    graded: bool | None = None  # whether the score is a reader's grade
    text: str = ""  # every word and "quoted phrase" of it occurs in the run, in any case
    skip_provider_errors: bool = False  # leave out the runs that the model's API ended
    skip_leaks: bool = False  # leave out the runs whose code read the truth

    def where(self) -> Condition:
        """The condition that the chosen runs meet, for a query that reads `runs r`."""
        clauses = ["true"]
        parameters: dict[str, Any] = {}
        for condition in (*self._of_names_and_times(), *self._of_findings(), *self._of_text()):
            clauses.append(condition.sql)
            parameters |= condition.parameters
        return Condition(" AND ".join(clauses), parameters)

    def _of_names_and_times(self) -> list[Condition]:
        conditions = []
        for column in _FILTERED_COLUMNS:
            if values := getattr(self, column):
                name = f"filter_{column}"
                conditions.append(Condition(f"r.{column} IN (SELECT unnest(${name}))", {name: list(values)}))
        if self.case_id:  # an incident goes by its key, and all incidents of one alert by their id
            named = "IN (SELECT unnest($filter_case_id))"
            either = f"(r.case_id {named} OR r.case_key {named})"
            conditions.append(Condition(either, {"filter_case_id": list(self.case_id)}))
        if self.since:
            conditions.append(Condition("r.started >= $filter_since", {"filter_since": self.since}))
        if self.until:
            conditions.append(Condition("r.started <= $filter_until", {"filter_until": self.until}))
        if self.tags:
            conditions.append(_has_tags(self.tags))
        return conditions

    def _of_findings(self) -> list[Condition]:
        conditions = []
        if self.pitfall:
            conditions.append(self._has_verdict())
        if self.decisive:
            decided = (
                f"SELECT run_id FROM ({decisive_steps_sql()}) WHERE coalesce(cause, '{NO_CAUSE}') = $filter_decisive"
            )
            conditions.append(Condition(f"r.run_id IN ({decided})", {"filter_decisive": self.decisive}))
        if self.awaiting:
            conditions.append(Condition(f"r.run_id IN (SELECT run_id FROM runs WHERE {AWAITING[self.awaiting]})", {}))
        if self.graded is not None:
            conditions.append(Condition("(r.graded_by <> '') = $filter_graded", {"filter_graded": self.graded}))
        if self.skip_provider_errors:
            conditions.append(Condition("r.ending <> 'provider_error'", {}))
        if self.skip_leaks:
            conditions.append(Condition("NOT r.leak", {}))
        return conditions

    def _of_text(self) -> list[Condition]:
        words, phrases = words_sought(self.text), phrase_patterns(self.text)
        return [_has_text(words, phrases)] if words or phrases else []

    def _has_verdict(self) -> Condition:
        with_any_verdict = "SELECT run_id FROM verdicts WHERE pitfall = $filter_pitfall"
        parameters = {"filter_pitfall": self.pitfall}
        if self.verdict == UNLABELLED:
            labelled = f"{with_any_verdict} AND (in_rate OR verdict = 'not_assessable')"
            return Condition(f"r.run_id NOT IN ({labelled})", parameters)
        matching = f"{with_any_verdict} AND verdict = $filter_verdict"
        if self.in_rate:
            matching += " AND in_rate"
        return Condition(f"r.run_id IN ({matching})", parameters | {"filter_verdict": str(self.verdict)})


ALL_RUNS = Filters()


def _has_tags(tags: tuple[tuple[str, str], ...]) -> Condition:
    values_by_key = defaultdict(list)
    for key, value in tags:
        values_by_key[key].append(value)
    tests = []
    parameters: dict[str, Any] = {}
    for number, (key, values) in enumerate(values_by_key.items()):
        tests.append(f"coalesce(r.tags ->> $filter_tag{number}, '') IN (SELECT unnest($filter_values{number}))")
        parameters |= {f"filter_tag{number}": tag_path(key), f"filter_values{number}": values}
    return Condition(" AND ".join(tests), parameters)


def _has_text(words: set[bytes], phrases: list[str]) -> Condition:
    """Only the runs that have all the words have their text read for the phrases."""
    tests = ["true"]
    parameters = {}
    for number, word in enumerate(words):
        name = f"filter_word{number}"
        tests.append(f"contains({column_to_search(word)}, ${name})")
        parameters[name] = word.decode()
    with_words = f"SELECT run_id FROM run_words WHERE {' AND '.join(tests)}"

    found = ["FROM with_words"]
    for number, pattern in enumerate(phrases):
        name = f"filter_phrase{number}"
        found.append(f"({_matching('runs', _RUN_TEXTS, name)} UNION {_matching('steps', _STEP_TEXTS, name)})")
        parameters[name] = pattern
    return Condition(f"r.run_id IN (WITH with_words AS ({with_words}) {' INTERSECT '.join(found)})", parameters)


def _matching(table: str, texts: tuple[str, ...], name: str) -> str:
    """In HAVING, the costly test cannot be moved before the choice of runs."""
    test = " OR ".join(f"regexp_matches({text}, ${name}, 'i')" for text in texts)
    return f"SELECT run_id FROM {table} WHERE run_id IN (FROM with_words) GROUP BY run_id HAVING bool_or({test})"
