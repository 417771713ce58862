"""How a caller of `Workbench` chooses runs: the keyword filters that its methods take, and their translation."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any, TypedDict

from pitfalls.runs_db.filters import NO_CAUSE, OUTCOMES, UNLABELLED, Filters
from pitfalls.runs_db.grouping import GROUPS, PERIODS, TAG, groups
from pitfalls.runs_db.runs.graded_scores import AWAITING
from pitfalls.runs_db.store import Store
from pitfalls.taxonomy.choices import member
from pitfalls.taxonomy.label import PITFALL_VERDICTS
from pitfalls.taxonomy.periods import period_end

__all__ = [
    "GROUPS",
    "NO_CAUSE",
    "OUTCOMES",
    "PERIODS",
    "TAG",
    "Names",
    "Only",
    "filters_of",
    "group_columns",
    "grouping",
    "groups",
    "names_of",
]

Names = str | Sequence[str]  # one name, or several


class Only(TypedDict, total=False):
    """A run must meet every filter that is given, and any one of a filter's names."""

    model: Names
    domain: Names
    config: Names
    task: Names
    difficulty: Names
    fault: Names  # the true reason
    outcome: Names  # right, partial, wrong or unscored
    case_id: Names
    run_id: Names
    tags: Mapping[str, Names]  # by key; a run without the tag has the value ""
    since: str | date  # runs that started from then on: a date, a time, or a span back from now such as "8w"
    until: str | date  # and up to then; a date takes in its whole day
    pitfall: str  # runs whose effective verdict on this pitfall is `verdict`
    verdict: str  # present (the default), absent, not_assessable or unlabelled
    in_rate: bool  # and only where that verdict enters the pitfall's rate
    decisive: str  # failed runs in whose decisive step this pitfall was at work, or "none" was
    awaiting: str  # runs that still wait for their "truth", or for a "grade"
    text: str  # runs that hold all these words and "quoted phrases"
    skip_provider_errors: bool  # leave out the runs that the model's API ended
    skip_leaks: bool  # leave out the runs whose code read the truth


_TAKE_NAMES = ("model", "domain", "config", "task", "difficulty", "fault", "outcome", "case_id", "run_id")


def filters_of(store: Store, only: Mapping[str, Any]) -> Filters:
    """The keywords of `Only` as the store takes them. A misspelt one is refused, since it would change a figure."""
    values: dict[str, Any] = {}
    for name, value in only.items():
        if name not in Only.__annotations__:
            raise TypeError(f"{name} is not a filter; there are {', '.join(Only.__annotations__)}")
        if value:
            values[name] = names_of(value) if name in _TAKE_NAMES else value

    if "tags" in values:
        values["tags"] = tuple(_tag_pairs(values["tags"]))
    for end in values.keys() & {"since", "until"}:
        values[end] = period_end(values[end], is_last=end == "until")
    for outcome in values.get("outcome", ()):
        member(OUTCOMES, outcome, "outcome")
    if "awaiting" in values:
        member(list(AWAITING), values["awaiting"], "thing to await")
    if "verdict" in values:
        member([*PITFALL_VERDICTS, UNLABELLED], values["verdict"], "verdict")
    for name in values.keys() & {"pitfall", "decisive"}:
        if (name, values[name]) == ("decisive", NO_CAUSE):
            continue
        from pitfalls.app.judging.store_pitfalls import catalogue
        from pitfalls.taxonomy.pitfall import find_pitfall

        values[name] = find_pitfall(values[name], catalogue(store)).id
    return Filters(**values)


def grouping(by: Names) -> str:
    """`by` as the jobs take it, with commas between the names."""
    return ",".join(names_of(by))


def group_columns(by: str, table: Container[str]) -> list[str]:
    """The columns of a table that was grouped by `by` in which the groups stand."""
    return [name if name in table else name.removeprefix(TAG) for name in groups(by)]


def _tag_pairs(tags: Mapping[str, Names]) -> Iterator[tuple[str, str]]:
    for key, values in tags.items():
        for value in names_of(values):
            yield key, value


def names_of(value: object) -> tuple[str, ...]:
    """One name or several, as a tuple."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(str(name) for name in value)
    return (str(value),)
