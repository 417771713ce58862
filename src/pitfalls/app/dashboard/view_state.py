"""All that decides what a page shows, as one record that is read from the URL and written to it.

Nothing that Back should bring back may live in a widget or in the session. To keep something new in the URL, give
`View` a field for it. `links.py` reads the current view and moves to others.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any
from urllib.parse import urlencode

from pitfalls.app.selection import TAG, Only, group_columns, groups, names_of

Value = str | int | Sequence[str]

HOME = "overview"
# These follow the visitor from page to page.
SHARED_FILTERS = ("model", "domain", "config", "tag", "since", "until", "skip")
COUNTED = "counted"  # as a `verdict`: present, and in the pitfall's rate


@dataclass(frozen=True, slots=True, kw_only=True)
class View:
    """Each field but `page` is the query parameter of its name. Released links hold these names, so they stay."""

    page: str = HOME

    # The sidebar of every page
    model: tuple[str, ...] = ()
    domain: tuple[str, ...] = ()
    config: tuple[str, ...] = ()
    tag: tuple[str, ...] = ()  # each as KEY=VALUE
    since: str = ""  # a date, a time, or a span such as 8w
    until: str = ""
    skip: tuple[str, ...] = ()  # the runs to leave out: provider_errors, leaks

    # Several pages
    view: str = ""  # the open tab
    by: tuple[str, ...] = ()  # what a table is grouped by
    pitfall: str = ""  # its id
    case: tuple[str, ...] = ()  # on Runs a filter, and on Compare the open case
    kind: str = ""  # what the two sides are: config, model, tag:KEY or period
    a: str = ""  # the first of two sides, or of two sources of labels
    b: str = ""

    # Overview
    finding: str = ""  # the question that is asked of the pitfalls
    period: str = ""  # what the trend goes by: day, week or month
    level: str = ""  # the percentage of runs from which a pitfall counts as common

    # The list of runs
    outcome: tuple[str, ...] = ()
    verdict: str = ""  # on `pitfall`: one that `Only` takes, or COUNTED
    decisive: str = ""  # the pitfall that decided the runs
    task: tuple[str, ...] = ()
    difficulty: tuple[str, ...] = ()
    fault: tuple[str, ...] = ()
    awaiting: str = ""  # the runs that wait for their "truth", or for a "grade"
    text: str = ""  # words and "quoted phrases" to search for
    ids: str = ""  # of runs, with commas between them
    figure: str = ""  # the kind of figure whose runs are listed; it is about `measure`, `a`, `b` and `part`
    measure: str = ""  # a pitfall, or "accuracy"
    part: str = ""  # which point or cell of that figure
    sort: str = ""  # a column, after a minus sign for falling order
    list_page: int = 0  # counted from 1; without one, the list begins at the top

    # One run
    run: str = ""  # its id
    step: str = ""  # the number of the step to open at, or "top", "question" or "end"
    quote: str = ""  # the pitfall whose quote in that step is to be in view
    focus: str = ""  # a pitfall to open at, where the list is not filtered by one

    # Quality
    tab: str = ""

    # Compare
    run_a: str = ""  # which of a side's runs of the open case is shown
    run_b: str = ""  # on Runs, the right run that stands beside the open one

    # Review
    queue: str = ""

    # Improve
    before: str = ""  # the gate's two sides
    after: str = ""
    lessons: str = ""  # which of them are shown
    as_: str = ""  # the layout of their export

    @classmethod
    def from_query(cls, page: str, query: Mapping[str, Sequence[str]]) -> "View":
        """Parameters that are no field are ignored. Of one that is given twice and takes one value, the last counts."""
        values: dict[str, Value] = {}
        for name, texts in query.items():
            if name in _DEFAULTS and texts:
                takes_several = isinstance(_DEFAULTS[name], tuple)
                values[name] = texts if takes_several else texts[-1]
        return cls(page=page).changed(**values)

    def changed(self, **values: Value) -> "View":
        """This view with other values, named as in the URL. An empty text or list takes a value out."""
        typed = {_FIELD_NAMES[name]: _typed(name, value) for name, value in values.items()}
        return replace(self, **typed)

    def on(self, page: str, **values: Value) -> "View":
        """A page with this view's shared filters and these values, and nothing else."""
        shared = {name: getattr(self, name) for name in SHARED_FILTERS}
        return View(page=page, **shared).changed(**values)

    def of_group(self, row: Mapping[Any, Any], by: str) -> "View":
        """This view narrowed to the group of one row, of a table that is grouped `by` these."""
        view = self
        for name, column in zip(groups(by), group_columns(by, row), strict=True):
            if name.startswith(TAG):
                key = name.removeprefix(TAG)
                other_tags = [tag for tag in view.tag if tag.partition("=")[0] != key]
                view = view.changed(tag=[*other_tags, f"{key}={row[column]}"])
            else:
                view = view.changed(**{name: [row[column]]})  # in a list, an empty name is a value too
        return view

    def query(self) -> dict[str, list[str]]:
        """The parameters that differ from their defaults."""
        query = {}
        for name, default in _DEFAULTS.items():
            value = getattr(self, _FIELD_NAMES[name])
            if value != default:
                query[name] = list(names_of(value))
        return query

    @property
    def address(self) -> str:
        """The link to this view from any page."""
        path = "./" if self.page == HOME else self.page
        query = urlencode(self.query(), doseq=True)
        return f"{path}?{query}" if query else path

    def shared_filters(self) -> Only:
        """The runs that the sidebar chooses on every page."""
        return Only(
            model=self.model,
            domain=self.domain,
            config=self.config,
            tags=_values_by_key(self.tag),
            since=self.since,
            until=self.until,
            skip_provider_errors="provider_errors" in self.skip,
            skip_leaks="leaks" in self.skip,
        )


# Both by the name in the URL. A field has an underscore more where Python has reserved that name.
_FIELD_NAMES = {each.name.removesuffix("_"): each.name for each in fields(View) if each.name != "page"}
_DEFAULTS = {name: getattr(View(), field_name) for name, field_name in _FIELD_NAMES.items()}


def _typed(name: str, value: Value) -> Any:
    default = _DEFAULTS[name]
    if value == "":
        return default
    if isinstance(default, tuple):
        return tuple(dict.fromkeys(names_of(value)))
    if isinstance(default, int):
        return int(str(value)) if str(value).isdecimal() else default
    return str(value)


def _values_by_key(tags: Iterable[str]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for pair in tags:
        key, _, value = pair.partition("=")
        values.setdefault(key, []).append(value)
    return values
