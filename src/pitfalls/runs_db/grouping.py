"""How runs are grouped: `--by` as the columns of a table and as SQL. The queries of `sums/` and `labels/` use it."""

from typing import NamedTuple

from pitfalls.runs_db.connection import literal
from pitfalls.taxonomy.errors import PitfallsError

PERIODS = ("day", "week", "month")  # each is named by its first day, and a week begins on Monday
GROUPS = ("model", "domain", "config", "task", "difficulty", "fault", "outcome", *PERIODS)  # and any tag, as tag:KEY
TAG = "tag:"

_OF_THE_CASE = ("domain", "task", "difficulty", "fault", *PERIODS)  # groups of these have other cases by their nature


class Grouping(NamedTuple):
    """A `--by`, sorted into what sets groups side by side and what parts their cases."""

    contrasted: tuple[str, ...]  # such as model, config and tags
    of_the_case: tuple[str, ...]


def groups(by: str) -> tuple[str, ...]:
    """The groups that a text such as "model,tag:team" names. Inside the store's queries a column has this name."""
    names = []
    for written in by.split(","):
        name = _checked(written.strip())
        if name and name not in names:
            names.append(name)
    return tuple(names)


def grouping_of(by: str) -> Grouping:
    """Groups by outcome are not set against each other, since the outcome is what would be compared."""
    names = groups(by)
    of_the_case = tuple(name for name in names if name in _OF_THE_CASE)
    contrasted = () if "outcome" in names else tuple(name for name in names if name not in _OF_THE_CASE)
    return Grouping(contrasted, of_the_case)


def group_keys(by: str, table: str = "") -> str:
    """The columns of `by` for the start of a SELECT or GROUP BY list, each with its comma: 'r."model", '."""
    return key_list(groups(by), table)


def key_list(names: tuple[str, ...], table: str = "") -> str:
    return "".join(f"{table}{_quoted(name)}, " for name in names)


def grouped_runs(by: str) -> str:
    """What stands for `runs` in a query that groups by `by`: the same, with a column for each tag and period in it."""
    columns = []
    for name in groups(by):
        if name.startswith(TAG):
            path = literal(tag_path(name.removeprefix(TAG)))
            columns.append(f"coalesce(tags ->> {path}, '') AS {_quoted(name)}")
        elif name in PERIODS:
            columns.append(f"coalesce(strftime(date_trunc('{name}', started), '%Y-%m-%d'), '') AS {_quoted(name)}")
    if not columns:
        return "runs"
    return f"(SELECT *, {', '.join(columns)} FROM runs)"


def tag_path(key: str) -> str:
    """Where a tag stands in the JSON of `runs.tags`, as a JSON pointer."""
    return "/" + key.replace("~", "~0").replace("/", "~1")


def _checked(name: str) -> str:
    if name.lower().startswith(TAG) and name[len(TAG) :].strip():
        return TAG + name[len(TAG) :].strip()
    if name and name.lower() not in GROUPS:
        raise PitfallsError(f'Runs cannot be grouped by "{name}". Choose from: {", ".join(GROUPS)}, tag:KEY.')
    return name.lower()


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
